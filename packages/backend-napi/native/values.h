// Conversions between JavaScript values and the words of a call frame.
#pragma once

#include <napi.h>

#include "call_plan.h"

namespace warpline {

// A bigint address, a view's first byte, or null.
void* toPointer(Napi::Env env, napi_value value);

Napi::Value fromPointer(Napi::Env env, const void* pointer);

// Reads what `encodeSignature` in addon.ts wrote.
CallPlan toCallPlan(Napi::Value encoded);

// Fills a frame from as many values as the plan has parameters.
void storeArguments(Napi::Env env, const CallPlan& plan, const napi_value* values, Frame& frame);
void storeArguments(Napi::Array values, const CallPlan& plan, Frame& frame);

napi_value fromResult(Napi::Env env, Scalar type, uint64_t bits);

}  // namespace warpline
