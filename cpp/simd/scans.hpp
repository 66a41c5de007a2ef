// Questions about a whole flat array.
#pragma once

#include <span>

#include "runtime/parallel.hpp"
#include "simd/isa.hpp"

namespace specgcn {

template <class T>
bool all_finite(std::span<const T> values, int threads) {
  const Offset count = std::ssize(values);
  return holds_on_blocks(count, threads_for(count / 8.0, threads), [&](Offset begin, Offset end) {
    return kernels<T>().all_finite(values.data() + begin, end - begin);
  });
}

inline bool same_bytes(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b,
                       int threads) {
  const auto same = [&](Offset begin, Offset end) {
    return std::equal(a.begin() + begin, a.begin() + end, b.begin() + begin);
  };
  return a.size() == b.size() &&
         holds_on_blocks(std::ssize(a), threads_for(a.size() / 32.0, threads), same);
}

}  // namespace specgcn
