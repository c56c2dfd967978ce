#include "values.h"

#include <cstring>

namespace warpline {
namespace {

struct Bytes {
  void* data;
  size_t size;
};

Bytes bytesOf(Napi::Env env, napi_value value) {
  Bytes bytes{};
  if (Napi::Value(env, value).IsTypedArray()) {
    // Unlike the TypedArray call, this one knows every element type and gives the size in bytes.
    napi_get_buffer_info(env, value, &bytes.data, &bytes.size);
  } else if (napi_get_dataview_info(env, value, &bytes.size, &bytes.data, nullptr, nullptr) !=
             napi_ok) {
    throw Napi::TypeError::New(env, "Expected a TypedArray or a DataView");
  }
  return bytes;
}

uint64_t toBits(Napi::Env env, Scalar type, napi_value value) {
  uint64_t bits = 0;
  bool lossless;
  switch (type) {
    case Scalar::Pointer:
      return reinterpret_cast<uintptr_t>(toPointer(env, value));
    case Scalar::F32: {
      const float number = Napi::Number(env, value).FloatValue();
      std::memcpy(&bits, &number, sizeof number);
      return bits;
    }
    case Scalar::F64: {
      const double number = Napi::Number(env, value).DoubleValue();
      std::memcpy(&bits, &number, sizeof number);
      return bits;
    }
    case Scalar::I64:
    case Scalar::U64:
      if (napi_get_value_bigint_uint64(env, value, &bits, &lossless) == napi_ok) return bits;
      [[fallthrough]];
    default:
      return static_cast<uint64_t>(Napi::Number(env, value).Int64Value());
  }
}

template <class T>
napi_value number(Napi::Env env, uint64_t bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return Napi::Number::New(env, static_cast<double>(value));
}

}  // namespace

void* toPointer(Napi::Env env, napi_value value) {
  uint64_t address;
  bool lossless;
  if (napi_get_value_bigint_uint64(env, value, &address, &lossless) == napi_ok) {
    return reinterpret_cast<void*>(address);
  }
  return Napi::Value(env, value).IsNull() ? nullptr : bytesOf(env, value).data;
}

Napi::Value fromPointer(Napi::Env env, const void* pointer) {
  return Napi::BigInt::New(env, static_cast<uint64_t>(reinterpret_cast<uintptr_t>(pointer)));
}

CallPlan toCallPlan(Napi::Value encoded) {
  const auto codes = encoded.As<Napi::Uint32Array>();
  const uint32_t* next = codes.Data();
  const uint32_t* const end = next + codes.ElementLength();
  const auto result = static_cast<Scalar>(*next++);
  std::vector<Parameter> parameters;
  while (next < end) {
    Parameter& parameter = parameters.emplace_back();
    const uint32_t fieldCount = *next++;
    if (fieldCount == 0) {
      parameter.type = static_cast<Scalar>(*next++);
      continue;
    }
    parameter.size = *next++;
    for (uint32_t field = 0; field < fieldCount; ++field, next += 2) {
      parameter.fields.push_back({static_cast<Scalar>(next[0]), next[1]});
    }
  }
  try {
    return CallPlan(std::move(parameters), result);
  } catch (const std::length_error& error) {
    throw Napi::RangeError::New(encoded.Env(), error.what());
  }
}

void storeArguments(Napi::Env env, const CallPlan& plan, const napi_value* values, Frame& frame) {
  plan.clear(frame);
  for (size_t index = 0; index < plan.parameters().size(); ++index) {
    const Parameter& parameter = plan.parameters()[index];
    if (parameter.fields.empty()) {
      plan.storeScalar(frame, index, toBits(env, parameter.type, values[index]));
      continue;
    }
    const Bytes bytes = bytesOf(env, values[index]);
    if (bytes.size != parameter.size) throw Napi::TypeError::New(env, "Wrong size for a struct");
    plan.storeStruct(frame, index, bytes.data);
  }
}

void storeArguments(Napi::Array given, const CallPlan& plan, Frame& frame) {
  std::vector<napi_value> values;
  for (uint32_t at = 0; at < plan.parameters().size(); ++at) values.push_back(given.Get(at));
  storeArguments(given.Env(), plan, values.data(), frame);
}

napi_value fromResult(Napi::Env env, Scalar type, uint64_t bits) {
  switch (type) {
    case Scalar::I32: {
      napi_value status = nullptr;
      napi_create_int32(env, static_cast<int32_t>(bits), &status);
      return status;
    }
    case Scalar::I8: return number<int8_t>(env, bits);
    case Scalar::U8: return number<uint8_t>(env, bits);
    case Scalar::I16: return number<int16_t>(env, bits);
    case Scalar::U16: return number<uint16_t>(env, bits);
    case Scalar::U32: return number<uint32_t>(env, bits);
    case Scalar::F32: return number<float>(env, bits);
    case Scalar::F64: return number<double>(env, bits);
    case Scalar::I64: return Napi::BigInt::New(env, static_cast<int64_t>(bits));
    case Scalar::U64:
    case Scalar::Pointer: return Napi::BigInt::New(env, bits);
    case Scalar::Void: break;
  }
  return env.Undefined();
}

}  // namespace warpline
