// Random bits as a function of a counter, so that they do not depend on who asks, or when.
#pragma once

#include <cstdint>

namespace specgcn {

// A bijection in which every input bit reaches every output bit, with SplitMix64's constants.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Uniform in [-1, 1).
constexpr double signed_uniform(std::uint64_t counter) {
  const auto bits = static_cast<std::int64_t>(scramble((counter + 1) * 0x9e3779b97f4a7c15));
  return static_cast<double>(bits) * 0x1p-63;
}

}  // namespace specgcn
