#include "watched_view.h"

#include <memory>

#include "values.h"

namespace warpline {
namespace {

struct Watch {
  // Weak. Unlike a WeakRef, reading it does not keep the buffer until the current job ends.
  Napi::Reference<Napi::ArrayBuffer> buffer;
  Napi::FunctionReference onUnviewed;
};

// Node calls this when the backing store is freed, whichever buffer had it last.
void finalize(napi_env env, void*, void* hint) {
  const std::unique_ptr<Watch> watch(static_cast<Watch*>(hint));
  napi_value callback = nullptr;
  if (watch->onUnviewed.IsEmpty()) return;
  // These calls fail in a thread that is ending, where nobody is left to tell.
  if (napi_get_reference_value(env, watch->onUnviewed, &callback) == napi_ok && callback) {
    napi_call_function(env, callback, callback, 0, nullptr, nullptr);
  }
}

}  // namespace

Napi::Value watchView(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  void* address = toPointer(env, info[0]);
  const size_t size = info[1].As<Napi::Number>().Int64Value();
  // `finalize` owns it even after a failure, since Node calls that for a size which it refuses.
  Watch* watch = new Watch;
  napi_value buffer;
  NAPI_THROW_IF_FAILED(
      env, napi_create_external_arraybuffer(env, address, size, finalize, watch, &buffer),
      Napi::Value());
  watch->buffer = Napi::Weak(Napi::ArrayBuffer(env, buffer));
  watch->onUnviewed = Napi::Persistent(info[2].As<Napi::Function>());
  auto result = Napi::Array::New(env);
  result.Set(0u, buffer);
  result.Set(1u, fromPointer(env, watch));
  return result;
}

Napi::Value watchedBuffer(const Napi::CallbackInfo& info) {
  const Napi::Value buffer = static_cast<Watch*>(toPointer(info.Env(), info[0]))->buffer.Value();
  return buffer.IsEmpty() ? info.Env().Undefined() : buffer;
}

}  // namespace warpline
