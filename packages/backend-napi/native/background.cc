#include "background.h"

#include <list>
#include <memory>
#include <system_error>

#include "values.h"

namespace warpline {

struct Background::Batch {
  struct Call {
    void* function;
    CallPlan plan;
    int32_t* status;
    Frame frame{};
    uint64_t result = 0;
  };

  // A list, because a frame must not move.
  std::list<Call> calls;
  napi_deferred deferred = nullptr;
};

Background::Background(Napi::Env env)
    : completions_(decltype(completions_)::New(env, "warpline", 0, 1, this)) {
  completions_.Unref(env);
  // Hooks run in reverse order, so the threads are gone before `completions_` is.
  env.AddCleanupHook([](Background* self) { self->stop(); }, this);
}

uint32_t Background::startThread(Napi::Env env) {
  try {
    threads_.emplace_back();
  } catch (const std::system_error& error) {
    throw Napi::Error::New(env, error.what());
  }
  return threads_.size() - 1;
}

Napi::Promise Background::run(Napi::Env env, uint32_t thread, Napi::Array calls, ThreadBound held) {
  if (thread >= threads_.size()) throw Napi::Error::New(env, "The process is exiting");
  auto batch = std::make_shared<Batch>();
  for (uint32_t index = 0; index < calls.Length(); ++index) {
    const auto parts = calls.Get(index).As<Napi::Array>();
    batch->calls.push_back({toPointer(env, parts.Get(0u)), toCallPlan(parts.Get(1u)),
                            static_cast<int32_t*>(toPointer(env, parts.Get(3u)))});
    Batch::Call& call = batch->calls.back();
    storeArguments(parts.Get(2u).As<Napi::Array>(), call.plan, call.frame);
  }

  napi_value promise;
  NAPI_THROW_IF_FAILED(env, napi_create_promise(env, &batch->deferred, &promise), Napi::Promise());
  threads_[thread].submit([this, batch, held]() -> Thread::Undo {
    for (Batch::Call& call : batch->calls) {
      call.result = call.plan.invoke(call.function, call.frame);
      if (call.status) *call.status = static_cast<int32_t>(call.result);
    }
    void* handle = held.handle ? *held.handle : nullptr;
    Batch* finished = new Batch(std::move(*batch));
    if (completions_.NonBlockingCall(finished) != napi_ok) delete finished;
    if (!handle) return nullptr;
    return [destroy = held.destroy, handle] { destroy(handle); };
  });
  if (pending_++ == 0) completions_.Ref(env);
  return Napi::Promise(env, promise);
}

void Background::settle(Napi::Env env, Napi::Function, Background* self, Batch* finished) {
  const std::unique_ptr<Batch> batch(finished);
  if (env == nullptr) return;
  if (--self->pending_ == 0) self->completions_.Unref(env);
  try {
    auto results = Napi::Array::New(env);
    for (const Batch::Call& call : batch->calls) {
      results.Set(results.Length(), fromResult(env, call.plan.result(), call.result));
    }
    napi_resolve_deferred(env, batch->deferred, results);
  } catch (const Napi::Error&) {
    // The thread is being terminated, and nobody is left to tell.
  }
}

}  // namespace warpline
