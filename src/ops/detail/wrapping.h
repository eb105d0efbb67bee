// Integer arithmetic that wraps in two's complement, where the built-in operators would be undefined.
#pragma once

#include <cstdint>
#include <type_traits>

namespace firn::ops {

template <typename T>
T wrapping_add(T a, std::type_identity_t<T> b) {
  return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

template <typename T>
T wrapping_sub(T a, std::type_identity_t<T> b) {
  return static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

template <typename T>
T wrapping_mul(T a, std::type_identity_t<T> b) {
  return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

}  // namespace firn::ops
