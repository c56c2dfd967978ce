// What the addon exports. `Addon` in addon.ts declares the same for TypeScript.
#include <napi.h>

#include <memory>

#include "background.h"
#include "copy_team.h"
#include "library.h"
#include "values.h"

namespace warpline {
namespace {

// A plan has no more parameters than a frame has registers and stack slots.
constexpr size_t kMostArguments = kCopyBase;

struct BoundFunction {
  void* function;
  CallPlan plan;
};

struct FixedCall {
  void* function;
  CallPlan plan;
  Frame frame{};
};

// There is one for each JavaScript thread that loads the addon.
struct Instance {
  explicit Instance(Napi::Env env) : background(env) {}
  Background background;
  CopyTeam copyTeam;
};

// Plain Node-API, because every native call comes through here.
napi_value callBound(napi_env env, napi_callback_info info) {
  void* data = nullptr;
  napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &data);
  const auto& [function, plan] = *static_cast<BoundFunction*>(data);
  napi_value values[kMostArguments];
  size_t count = plan.parameters().size();
  napi_get_cb_info(env, info, &count, values, nullptr, nullptr);
  try {
    Frame frame;
    storeArguments(env, plan, values, frame);
    return fromResult(env, plan.result(), plan.invoke(function, frame));
  } catch (const Napi::Error& error) {
    error.ThrowAsJavaScriptException();
    return nullptr;
  }
}

napi_value callFixed(napi_env env, napi_callback_info info) {
  void* data = nullptr;
  napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &data);
  const auto& [function, plan, frame] = *static_cast<FixedCall*>(data);
  try {
    return fromResult(env, plan.result(), plan.invoke(function, frame));
  } catch (const Napi::Error& error) {
    error.ThrowAsJavaScriptException();
    return nullptr;
  }
}

// A function that owns `data`.
template <class Data>
Napi::Value functionWith(Napi::Env env, napi_callback body, std::unique_ptr<Data> data) {
  napi_value value;
  NAPI_THROW_IF_FAILED(env, napi_create_function(env, nullptr, 0, body, data.get(), &value),
                       Napi::Value());
  Napi::Function function(env, value);
  function.AddFinalizer([](Napi::Env, Data* owned) { delete owned; }, data.release());
  return function;
}

Napi::Value bind(const Napi::CallbackInfo& info) {
  BoundFunction bound{toPointer(info.Env(), info[0]), toCallPlan(info[1])};
  return functionWith(info.Env(), callBound, std::make_unique<BoundFunction>(std::move(bound)));
}

Napi::Value bindCall(const Napi::CallbackInfo& info) {
  std::unique_ptr<FixedCall> call(new FixedCall{toPointer(info.Env(), info[0]), toCallPlan(info[1])});
  storeArguments(info[2].As<Napi::Array>(), call->plan, call->frame);
  return functionWith(info.Env(), callFixed, std::move(call));
}

Napi::Value open(const Napi::CallbackInfo& info) {
  return fromPointer(info.Env(), openLibrary(info[0].As<Napi::String>()));
}

Napi::Value symbol(const Napi::CallbackInfo& info) {
  const std::string name = info[1].As<Napi::String>();
  return fromPointer(info.Env(), findSymbol(toPointer(info.Env(), info[0]), name.c_str()));
}

Napi::Value addressOf(const Napi::CallbackInfo& info) {
  return fromPointer(info.Env(), toPointer(info.Env(), info[0]));
}

// Node marks an external buffer as untransferable by itself.
Napi::Value view(const Napi::CallbackInfo& info) {
  const size_t size = info[1].As<Napi::Number>().Int64Value();
  return Napi::ArrayBuffer::New(info.Env(), toPointer(info.Env(), info[0]), size);
}

Napi::Value revoke(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), napi_detach_arraybuffer(info.Env(), info[0]) == napi_ok);
}

Napi::Value readString(const Napi::CallbackInfo& info) {
  return Napi::String::New(info.Env(), static_cast<const char*>(toPointer(info.Env(), info[0])));
}

Background& backgroundOf(Napi::Env env) { return env.GetInstanceData<Instance>()->background; }

CopyTeam& copyTeamOf(Napi::Env env) { return env.GetInstanceData<Instance>()->copyTeam; }

unsigned startJob(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  return copyTeamOf(env).start(
      static_cast<char*>(toPointer(env, info[0])), static_cast<char*>(toPointer(env, info[1])),
      info[2].As<Napi::Number>().Int64Value(), copyLoopFor(info[3].As<Napi::Number>()),
      info[4].As<Napi::Number>().Uint32Value());
}

void copy(const Napi::CallbackInfo& info) { copyTeamOf(info.Env()).finish(startJob(info)); }

Napi::Value startCopy(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), startJob(info));
}

void finishCopy(const Napi::CallbackInfo& info) {
  copyTeamOf(info.Env()).finish(info[0].As<Napi::Number>());
}

void expectCopy(const Napi::CallbackInfo& info) { copyTeamOf(info.Env()).alert(); }

Napi::Value startThread(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), backgroundOf(info.Env()).startThread(info.Env()));
}

Napi::Value run(const Napi::CallbackInfo& info) {
  const uint32_t thread = info[0].As<Napi::Number>();
  const ThreadBound held{reinterpret_cast<void (*)(void*)>(toPointer(info.Env(), info[2])),
                         static_cast<void**>(toPointer(info.Env(), info[3]))};
  return backgroundOf(info.Env()).run(info.Env(), thread, info[1].As<Napi::Array>(), held);
}

void stopThreads(const Napi::CallbackInfo& info) { backgroundOf(info.Env()).stop(); }

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Instance(env));
  exports["open"] = Napi::Function::New<open>(env);
  exports["symbol"] = Napi::Function::New<symbol>(env);
  exports["bind"] = Napi::Function::New<bind>(env);
  exports["bindCall"] = Napi::Function::New<bindCall>(env);
  exports["copy"] = Napi::Function::New<copy>(env);
  exports["startCopy"] = Napi::Function::New<startCopy>(env);
  exports["finishCopy"] = Napi::Function::New<finishCopy>(env);
  exports["expectCopy"] = Napi::Function::New<expectCopy>(env);
  exports["addressOf"] = Napi::Function::New<addressOf>(env);
  exports["view"] = Napi::Function::New<view>(env);
  exports["revoke"] = Napi::Function::New<revoke>(env);
  exports["readString"] = Napi::Function::New<readString>(env);
  exports["startThread"] = Napi::Function::New<startThread>(env);
  exports["run"] = Napi::Function::New<run>(env);
  exports["stopThreads"] = Napi::Function::New<stopThreads>(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(warpline, initialize)

}  // namespace warpline
