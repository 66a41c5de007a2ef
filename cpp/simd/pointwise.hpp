// Passes over flat arrays: activations with their dropout, the exponential, and a search for zeros.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

template <class T>
struct BitsOf {
  using type = uint64_t;
};

template <>
struct BitsOf<float> {
  using type = uint32_t;
};

// exp(x) = 2^k exp(r) with |r| <= log(2) / 2, for x <= 0. Results near the subnormal range become
// 0, since arithmetic on them can be a hundred times slower.
template <class T, int Lanes>
SPECGCN_INLINE Pack<T, Lanes> exponential(Pack<T, Lanes> x) {
  using V = Pack<T, Lanes>;
  using Bits = Pack<typename BitsOf<T>::type, Lanes>;
  constexpr bool kSingle = sizeof(T) == 4;
  constexpr int kMantissa = kSingle ? 23 : 52, kTerms = kSingle ? 7 : 13;
  // Adding this rounds to an integer, which then sits in the low bits.
  constexpr T kRounder = 1.5 * (uint64_t{1} << kMantissa);
  const V shifted = x * T(1.4426950408889634) + kRounder, k = shifted - kRounder;
  const V r = x - k * T(0.693359375) + k * T(2.1219444005469058e-4);
  V sum = V{} + 1;
  SPECGCN_UNROLL for (int term = kTerms; term > 0; --term) sum = 1 + sum * (r * (T(1) / term));
  const V power = V((Bits(shifted) << kMantissa) + Bits(V{} + 1));
  return x < T(kSingle ? -60 : -600) ? V{} : sum * power;
}

// Two rounds of multiplying and shifting, with MurmurHash3's constants and half of the key in each.
template <class Words>
SPECGCN_INLINE Words random_words(Words counter, uint64_t key) {
  Words bits = counter * 0x9e3779b1u + uint32_t(key);
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  return (bits ^ bits >> 13 ^ uint32_t(key >> 32)) * 0xc2b2ae35u;
}

template <class T, Map Kind, int Lanes>
SPECGCN_INLINE int64_t map_by(const Pointwise<T> pass, int64_t at, int64_t end) {
  using V = Pack<T, Lanes>;
  using Words = Pack<uint32_t, Lanes>;
  using Mask = decltype(V{} < V{});
  Words lanes;
  SPECGCN_UNROLL for (int lane = 0; lane < Lanes; ++lane) lanes[lane] = lane;
  for (; at + Lanes <= end; at += Lanes) {
    V x = load<V>(pass.x + at);
    if constexpr (Kind == Map::kRelu) x = x < 0 ? V{} : x;
    if constexpr (Kind == Map::kExp) x = exponential<T, Lanes>(x);
    if constexpr (Kind == Map::kElu) x = x < 0 ? exponential<T, Lanes>(x) - 1 : x;
    if constexpr (Kind == Map::kReluPullback) x = load<V>(pass.y + at) > 0 ? x : V{};
    if constexpr (Kind == Map::kEluPullback) {
      const V y = load<V>(pass.y + at);
      x = y > 0 ? x : x * (y * (1 / pass.scale) + 1);
    }
    x *= pass.scale;
    if (pass.threshold) {
      const Words counter = pass.ids ? load<Words>(pass.ids + at) : lanes + uint32_t(at);
      x = __builtin_convertvector(random_words(counter, pass.key) < pass.threshold, Mask) ? V{} : x;
    }
    store(pass.out + at, x);
  }
  return at;
}

template <class T, Map Kind = Map::kIdentity>
void map(const Pointwise<T>& pass, int64_t begin, int64_t end) {
  if (pass.kind == Kind)
    map_by<T, Kind, 1>(pass, map_by<T, Kind, kLanes<T>>(pass, begin, end), end);
  else if constexpr (Kind != Map::kExp)
    map<T, static_cast<Map>(static_cast<int>(Kind) + 1)>(pass, begin, end);
}

template <class T>
int64_t mark_nonzeros(const T* x, int64_t count, uint32_t* masks) {
  using Words = Pack<uint32_t, kLanes<T>>;
  Words bits;
  SPECGCN_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) bits[lane] = 1u << lane;
  int64_t found = 0;
  for (int64_t first = 0; first < count; first += 32) {
    uint32_t mask = 0;
    if (first + 32 <= count) {
      Words marks{};
      SPECGCN_UNROLL for (int at = 0; at < 32; at += kLanes<T>) marks |=
          __builtin_convertvector(load<Vector<T>>(x + first + at) != 0, Words) & bits << at;
      mask = sum_lanes<uint32_t, kLanes<T>>(marks);
    } else {
      for (int at = 0; first + at < count; ++at) mask |= uint32_t(x[first + at] != 0) << at;
    }
    found += __builtin_popcount(*masks++ = mask);
  }
  return found;
}

}  // namespace
}  // namespace specgcn
