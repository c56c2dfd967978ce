// ArrayBuffers over native memory that report when nothing views the memory any more.
#pragma once

#include <napi.h>

namespace warpline {

// (address, byteLength, onUnviewed) gives [buffer, watch].
Napi::Value watchView(const Napi::CallbackInfo& info);

// (watch) gives the buffer, or undefined once it is collected. It must not follow `onUnviewed`.
Napi::Value watchedBuffer(const Napi::CallbackInfo& info);

}  // namespace warpline
