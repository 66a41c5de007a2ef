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
  _Pragma("GCC unroll 1") for (; at < width; ++at) visit(T{}, at);
}

// A sum that takes both vectors and single values.
template <class T>
struct RowSum {
  Vector<T> lanes = {};
  T rest = 0;

  SPECGCN_INLINE void add(Vector<T> values) { lanes += values; }
  SPECGCN_INLINE void add(T value) { rest += value; }
  SPECGCN_INLINE T total() const { return sum_lanes<T, kLanes<T>>(lanes) + rest; }
};

// One over the deviation of a row whose squares overflow. It works on a smaller copy of each value.
template <class T>
SPECGCN_APART T inverse_deviation_of_huge(const T* row, int64_t width, T mean) {
  constexpr double kShrink = sizeof(T) == 4 ? 1 : 0x1p-600;
  double squares = 0;
  for (int64_t at = 0; at < width; ++at) {
    const double centred = row[at] * kShrink - mean * kShrink;
    squares += centred * centred;
  }
  return T(kShrink / __builtin_sqrt(squares / double(width)));
}

// Rows that take each stage together. A row's own stages wait for each other's sums.
constexpr int kNormRows = 8;

// The u of up to kNormRows rows, by each row's own mean and deviation, or else by each column's.
template <class T, bool ByRow>
struct Standardised {
  const NormPass<T>& pass;
  const int64_t first, rows;
  const T share = 1 / T(pass.width);
  T mean[kNormRows], inverse[kNormRows];

  SPECGCN_INLINE Standardised(const NormPass<T>& pass, int64_t first, int64_t end)
      : pass(pass), first(first), rows(end - first < kNormRows ? end - first : kNormRows) {
    if constexpr (ByRow) {
      for (int row = 0; row < rows; ++row)
        mean[row] = mean_of([&]<class V>(V, int64_t at) SPECGCN_FUSED { return x<V>(row, at); });
      for (int row = 0; row < rows; ++row)
        inverse[row] = mean_of([&]<class V>(V, int64_t at) SPECGCN_FUSED {
          const V centred = x<V>(row, at) - mean[row];
          return centred * centred;
        });
      for (int row = 0; row < rows; ++row)
        inverse[row] = 1 / T(__builtin_sqrt(inverse[row] + pass.least_variance));
      for (int row = 0; row < rows; ++row)
        if (inverse[row] == 0) [[unlikely]]
          inverse[row] =
              inverse_deviation_of_huge(pass.x + (first + row) * pass.width, pass.width, mean[row]);
    }
  }

  template <class Term>
  SPECGCN_INLINE T mean_of(Term term) const {
    RowSum<T> sum;
    each_column<T>(pass.width,
                   [&](auto zero, int64_t at) SPECGCN_FUSED { sum.add(term(zero, at)); });
    return sum.total() * share;
  }

  template <class V>
  SPECGCN_INLINE V x(int row, int64_t column) const {
    return load<V>(pass.x + (first + row) * pass.width + column);
  }

  template <class V>
  SPECGCN_INLINE V u(int row, int64_t column) const {
    if constexpr (ByRow) return (x<V>(row, column) - mean[row]) * inverse[row];
    return (x<V>(row, column) - load<V>(pass.mean + column)) * load<V>(pass.inverse + column);
  }

  template <class V>
  SPECGCN_INLINE V output(V u, int64_t column) const {
    return u * load<V>(pass.scale + column) + load<V>(pass.shift + column);
  }

  // Sets each value of `pass.out` in these rows to value(what it holds, row, column).
  template <class Value>
  SPECGCN_INLINE void write(Value value) const {
    for (int row = 0; row < rows; ++row) {
      T* out = pass.out + (first + row) * pass.width;
      each_column<T>(pass.width, [&]<class V>(V, int64_t at) SPECGCN_FUSED {
        store(out + at, value(load<V>(out + at), row, at));
      });
    }
  }
};

template <class T, bool ByRow = true>
void normalise(NormPass<T> pass, int64_t begin, int64_t end) {
  if (ByRow && pass.mean) return normalise<T, false>(pass, begin, end);
  for (; begin < end; begin += kNormRows) {
    const Standardised<T, ByRow> group(pass, begin, end);
    group.write([&]<class V>(V, int row, int64_t at)
                    SPECGCN_FUSED { return group.output(group.template u<V>(row, at), at); });
  }
}

template <class T, bool ByRow = true>
void norm_slopes(NormPass<T> pass, int64_t begin, int64_t end, T* sums) {
  if (ByRow && pass.mean) return norm_slopes<T, false>(pass, begin, end, sums);
  T *to_scale = sums, *to_shift = sums + pass.width;
  for (; begin < end; begin += kNormRows) {
    const Standardised<T, ByRow> group(pass, begin, end);
    T mean_h[kNormRows], mean_hu[kNormRows];
    for (int row = 0; row < group.rows; ++row) {
      T* slopes = pass.out + (begin + row) * pass.width;
      RowSum<T> plain, along;
      each_column<T>(pass.width, [&]<class V>(V zero, int64_t at) SPECGCN_FUSED {
        const V u = group.template u<V>(row, at);
        V g = load<V>(slopes + at);
        if (pass.rectified) g = group.output(u, at) > 0 ? g : zero;
        store(to_scale + at, load<V>(to_scale + at) + g * u);
        store(to_shift + at, load<V>(to_shift + at) + g);
        const V h = g * load<V>(pass.scale + at);
        store(slopes + at, h);
        plain.add(h), along.add(h * u);
      });
      mean_h[row] = plain.total() * group.share, mean_hu[row] = along.total() * group.share;
    }
    if constexpr (ByRow)
      group.write([&]<class V>(V h, int row, int64_t at) SPECGCN_FUSED {
        return (h - mean_h[row] - group.template u<V>(row, at) * mean_hu[row]) * group.inverse[row];
      });
  }
}

template <class T>
void centre_slopes(NormPass<T> pass, int64_t begin, int64_t end, const T* means) {
  const T *mean_hu = means, *mean_h = means + pass.width;
  for (; begin < end; begin += kNormRows) {
    const Standardised<T, false> group(pass, begin, end);
    group.write([&]<class V>(V h, int row, int64_t at) SPECGCN_FUSED {
      const V lost = load<V>(mean_h + at) + group.template u<V>(row, at) * load<V>(mean_hu + at);
      return (h - lost) * load<V>(pass.inverse + at);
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
