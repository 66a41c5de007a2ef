// Squared distances from a block of seekers, one to a lane, to points and to boxes.
//
// Sums of squared differences keep the distance between close points that are far from the origin.
// |x|^2 - 2 x.y + |y|^2 does not, but takes half the arithmetic.
#pragma once

#include "simd/dense.hpp"
#include "simd/dense_product.hpp"

namespace specgcn {
namespace {

// A bit for each lane in which a < b.
template <class T>
SPECGCN_INLINE uint32_t lanes_below(Vector<T> a, Vector<T> b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
  if constexpr (sizeof(T) == 8) return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(__FMA__) && defined(__AVX2__)
  if constexpr (sizeof(T) == 4) return _mm256_movemask_ps(Vector<T>(a < b));
  if constexpr (sizeof(T) == 8) return _mm256_movemask_pd(Vector<T>(a < b));
#else
  uint32_t bits = 0;
  SPECGCN_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) bits |= (a[lane] < b[lane]) << lane;
  return bits;
#endif
}

// `Points` points against two vectors of seekers at a time, with all sums in registers.
template <int Points, bool ByProducts, class T>
SPECGCN_INLINE void distance_tile(const Seekers<T> seekers, const T* points, const T* norms,
                                  T* squares, uint32_t* hits) {
  using V = Vector<T>;
  SPECGCN_UNROLL for (int p = 0; p < Points; ++p) hits[p] = 0;
  for (int first = 0; first < kSeekers; first += 2 * kLanes<T>) {
    V sums[Points][2] = {};
    const T* own = seekers.coordinates + first;
    for (int64_t axis = 0; axis < seekers.dimensions; ++axis, own += kSeekers) {
      const V pair[] = {load<V>(own), load<V>(own + kLanes<T>)};
      SPECGCN_UNROLL for (int p = 0; p < Points; ++p) {
        SPECGCN_UNROLL for (int v = 0; v < 2; ++v) {
          const V other = points[p * seekers.dimensions + axis] - V{};
          sums[p][v] = ByProducts ? multiply_add<T>(pair[v], other, sums[p][v])
                                  : multiply_add<T>(pair[v] - other, pair[v] - other, sums[p][v]);
        }
      }
    }
    SPECGCN_UNROLL for (int p = 0; p < Points; ++p) {
      SPECGCN_UNROLL for (int v = 0; v < 2; ++v) {
        const int lane = first + v * kLanes<T>;
        if (ByProducts) sums[p][v] = load<V>(seekers.norms + lane) + norms[p] - 2 * sums[p][v];
        store(squares + p * kSeekers + lane, sums[p][v]);
        hits[p] |= lanes_below<T>(sums[p][v], load<V>(seekers.limits + lane)) << lane;
      }
    }
  }
}

template <class T>
void distances(const Seekers<T>& seekers, const T* points, const T* norms, int count, T* squares,
               uint32_t* hits) {
  int p = 0;
  const auto run = [&]<int Points, bool ByProducts>() SPECGCN_FUSED {
    for (; p + Points <= count; p += Points)
      distance_tile<Points, ByProducts>(seekers, points + p * seekers.dimensions, norms + p,
                                        squares + p * kSeekers, hits + p);
  };
  // Eight sums hide the latency of two multipliers.
  if (seekers.norms) run.template operator()<4, true>();
  run.template operator()<4, false>();
  run.template operator()<1, false>();
}

template <class T>
bool box_is_near(const Seekers<T>& seekers, const T* low, const T* high) {
  using V = Vector<T>;
  constexpr int kVectors = kSeekers / kLanes<T>;
  V sums[kVectors] = {};
  for (int64_t axis = 0; axis < seekers.dimensions; ++axis) {
    const V least = low[axis] - V{}, most = high[axis] - V{};
    SPECGCN_UNROLL for (int v = 0; v < kVectors; ++v) {
      const V own = load<V>(seekers.coordinates + axis * kSeekers + v * kLanes<T>);
      const V raised = own > least ? own : least;
      const V gap = own - (raised < most ? raised : most);
      sums[v] = multiply_add<T>(gap, gap, sums[v]);
    }
  }
  uint32_t hits = 0;
  SPECGCN_UNROLL for (int v = 0; v < kVectors; ++v) hits |=
      lanes_below<T>(sums[v], load<V>(seekers.limits + v * kLanes<T>));
  return hits;
}

template <class T>
T squared_distance(const T* x, const T* y, int64_t dimensions) {
  return reduce<T>(dimensions, [=]<class V>(V, int64_t at) {
    const V difference = load<V>(x + at) - load<V>(y + at);
    return difference * difference;
  });
}

}  // namespace
}  // namespace specgcn
