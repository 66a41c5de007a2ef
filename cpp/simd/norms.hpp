// Normalisation and its pullback, over some rows. A row is read from memory once.
//
// With u = (x - mean) / deviation, the output is scale u + shift. Given its gradient g,
//   to_scale = sum of g u,  to_shift = sum of g,  both over the rows, and with h = scale g,
//   to_x = (h - mean(h) - u mean(h u)) / deviation,  where means are taken as that of x was.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// Calls visit(V{}, column) on whole vectors, and then on single values.
template <class T, class Visit>
SPECGCN_INLINE void each_column(int64_t width, Visit visit) {
  int64_t at = 0;
  for (; at + kLanes<T> <= width; at += kLanes<T>) visit(Vector<T>{}, at);
  for (; at < width; ++at) visit(T{}, at);
}

// A sum that takes both vectors and single values.
template <class T>
struct RowSum {
  Vector<T> lanes = {};
  T rest = 0;

  SPECGCN_INLINE void add(Vector<T> values) { lanes += values; }
  SPECGCN_INLINE void add(T value) { rest += value; }
  SPECGCN_INLINE T total() const { return fold<kLanes<T>>(lanes) + rest; }

  template <int Lanes>
  static SPECGCN_INLINE T fold(Vector<T, Lanes> whole) {
    if constexpr (Lanes == 1) {
      return whole;
    } else {
      Vector<T, Lanes / 2> halves[2];
      __builtin_memcpy(halves, &whole, sizeof(whole));
      return fold<Lanes / 2>(halves[0] + halves[1]);
    }
  }
};

// One row's u. Its mean and deviation are the row's own, or else those of each column.
template <class T, bool ByRow>
struct Standardised {
  const NormPass<T>& pass;
  const T* x;
  T mean = 0, inverse = 0;

  SPECGCN_INLINE Standardised(const NormPass<T>& pass, int64_t row)
      : pass(pass), x(pass.x + row * pass.width) {
    if constexpr (ByRow) {
      RowSum<T> sum, squares;
      each_column<T>(pass.width,
                     [&]<class V>(V, int64_t at) SPECGCN_FUSED { sum.add(load<V>(x + at)); });
      mean = sum.total() / T(pass.width);
      each_column<T>(pass.width, [&]<class V>(V, int64_t at) SPECGCN_FUSED {
        const V centred = load<V>(x + at) - mean;
        squares.add(centred * centred);
      });
      const T variance = squares.total() / T(pass.width) + pass.least_variance;
      inverse = 1 / T(__builtin_sqrt(variance));
    }
  }

  template <class V>
  SPECGCN_INLINE V at(int64_t column) const {
    if constexpr (ByRow) return (load<V>(x + column) - mean) * inverse;
    return (load<V>(x + column) - load<V>(pass.mean + column)) * load<V>(pass.inverse + column);
  }

  template <class V>
  SPECGCN_INLINE V output(V u, int64_t column) const {
    return u * load<V>(pass.scale + column) + load<V>(pass.shift + column);
  }
};

template <class T, bool ByRow = true>
void normalise(NormPass<T> pass, int64_t begin, int64_t end) {
  if (ByRow && pass.mean) return normalise<T, false>(pass, begin, end);
  for (int64_t row = begin; row < end; ++row) {
    const Standardised<T, ByRow> u(pass, row);
    T* out = pass.out + row * pass.width;
    each_column<T>(pass.width, [&]<class V>(V, int64_t at) SPECGCN_FUSED {
      store(out + at, u.output(u.template at<V>(at), at));
    });
  }
}

template <class T, bool ByRow = true>
void norm_slopes(NormPass<T> pass, int64_t begin, int64_t end, T* sums) {
  if (ByRow && pass.mean) return norm_slopes<T, false>(pass, begin, end, sums);
  T *to_scale = sums, *to_shift = sums + pass.width;
  for (int64_t row = begin; row < end; ++row) {
    const Standardised<T, ByRow> standardised(pass, row);
    T* slopes = pass.out + row * pass.width;
    RowSum<T> plain, along;
    each_column<T>(pass.width, [&]<class V>(V zero, int64_t at) SPECGCN_FUSED {
      const V u = standardised.template at<V>(at);
      V g = load<V>(slopes + at);
      if (pass.rectified) g = standardised.output(u, at) > 0 ? g : zero;
      store(to_scale + at, load<V>(to_scale + at) + g * u);
      store(to_shift + at, load<V>(to_shift + at) + g);
      const V h = g * load<V>(pass.scale + at);
      store(slopes + at, h);
      if constexpr (ByRow) plain.add(h), along.add(h * u);
    });
    if constexpr (ByRow) {
      const T mean_h = plain.total() / T(pass.width), mean_hu = along.total() / T(pass.width);
      each_column<T>(pass.width, [&]<class V>(V, int64_t at) SPECGCN_FUSED {
        const V centred = load<V>(slopes + at) - mean_h - standardised.template at<V>(at) * mean_hu;
        store(slopes + at, centred * standardised.inverse);
      });
    }
  }
}

template <class T>
void centre_slopes(NormPass<T> pass, int64_t begin, int64_t end, const T* means) {
  const T *mean_hu = means, *mean_h = means + pass.width;
  for (int64_t row = begin; row < end; ++row) {
    const Standardised<T, false> u(pass, row);
    T* slopes = pass.out + row * pass.width;
    each_column<T>(pass.width, [&]<class V>(V, int64_t at) SPECGCN_FUSED {
      const V lost = load<V>(mean_h + at) + u.template at<V>(at) * load<V>(mean_hu + at);
      store(slopes + at, (load<V>(slopes + at) - lost) * load<V>(pass.inverse + at));
    });
  }
}

template <class T>
void column_moments(NormPass<T> pass, int64_t begin, int64_t end, T* sums) {
  T* squares = sums + pass.width;
  for (const T* x = pass.x + begin * pass.width; begin < end; ++begin, x += pass.width) {
    each_column<T>(pass.width, [&]<class V>(V, int64_t at) SPECGCN_FUSED {
      const V centred = load<V>(x + at) - load<V>(pass.mean + at);
      store(sums + at, load<V>(sums + at) + centred);
      store(squares + at, load<V>(squares + at) + centred * centred);
    });
  }
}

}  // namespace
}  // namespace specgcn
