cmake_minimum_required(VERSION 3.15)
project(warpline CXX)
find_package(Threads REQUIRED)

add_library(warpline SHARED
  native/addon.cc
  native/background.cc
  native/call_plan.cc
  native/copy_loops.cc
  native/copy_team.cc
  native/library.cc
  native/thread.cc
  native/values.cc
  ${CMAKE_JS_SRC})
target_include_directories(warpline PRIVATE ${CMAKE_JS_INC})
target_compile_features(warpline PRIVATE cxx_std_17)
# A terminated Worker refuses exceptions, which must not end the process.
target_compile_definitions(warpline PRIVATE
  NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
set_target_properties(warpline PROPERTIES PREFIX "" SUFFIX ".node" CXX_VISIBILITY_PRESET hidden)
target_link_libraries(warpline PRIVATE ${CMAKE_JS_LIB} Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(warpline PRIVATE -Wall -Wextra)

# scripts/sanitize.mjs builds with this, and has Node load the sanitizers' runtime first.
option(WARPLINE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(WARPLINE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(warpline PRIVATE ${sanitizers} -O1 -g -fno-omit-frame-pointer)
  target_compile_definitions(warpline PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(warpline PRIVATE ${sanitizers})
endif()
