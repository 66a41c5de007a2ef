// One block of a dense product, out = start + A B, with the sums of a few rows held in registers.
// Each value is summed in the order of the inner index, whichever rows share its registers.
#pragma once

#if defined(__FMA__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// a b + c, fused where the processor can. Only kernels that are bound by arithmetic fuse.
template <class T>
SPECGCN_INLINE Vector<T> multiply_add(Vector<T> a, Vector<T> b, Vector<T> c) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) return _mm512_fmadd_ps(a, b, c);
  if constexpr (sizeof(T) == 8) return _mm512_fmadd_pd(a, b, c);
#elif defined(__FMA__) && defined(__AVX2__)
  if constexpr (sizeof(T) == 4) return _mm256_fmadd_ps(a, b, c);
  if constexpr (sizeof(T) == 8) return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  if constexpr (sizeof(T) == 4) return vfmaq_f32(c, a, b);
  if constexpr (sizeof(T) == 8) return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// The vectors of a row that are summed at once: six rows of them and one of B fill the registers.
constexpr int kProductVectors = kVectorBytes == 64 ? 4 : 2;
// Rows of A that pass over all columns together, while they are in the first-level cache.
constexpr int64_t kProductRows = 24;

template <int Rows, int Vectors, class T>
SPECGCN_INLINE void product_tile(const DenseBlock<T>& block, int64_t row, int64_t column) {
  using V = Vector<T>;
  V sums[Rows][Vectors];
  const T* start = block.start + row * block.start_stride + column;
  SPECGCN_UNROLL for (int r = 0; r < Rows; ++r) {
    SPECGCN_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
        load<V>(start + r * block.start_stride + v * kLanes<T>);
  }
  const int64_t down = block.a_row_stride, across = block.a_column_stride, step = block.b_stride;
  const T *a = block.a + row * down, *b = block.b + column;
  const int64_t stride = block.out_stride;
  T* out = block.out + row * stride + column;
  SPECGCN_UNROLL for (int r = 0; r < Rows; ++r) {
    SPECGCN_UNROLL for (int v = 0; v < Vectors; v += 64 / kVectorBytes)
        __builtin_prefetch(out + r * stride + v * kLanes<T>, 1);
  }
  // Tall factors come from memory in runs that are too short for the processor to foresee. So each
  // step fetches what is due later: the next rows of A or, if A is transposed, both next blocks.
  const bool is_transposed = across != 1;
  const T* next_a = a + (is_transposed               ? block.inner * across
                         : block.rows > kProductRows ? kProductRows * down
                                                     : 0);
  const int64_t pace = is_transposed ? across : Rows;
  const int64_t to_next_b = is_transposed * block.inner * step + row / Rows % Vectors * kLanes<T>;
  for (int64_t left = block.inner; left > 0; --left, a += across, b += step, next_a += pace) {
    __builtin_prefetch(next_a);
    __builtin_prefetch(b + to_next_b);
    V factors[Vectors];
    SPECGCN_UNROLL for (int v = 0; v < Vectors; ++v) factors[v] = load<V>(b + v * kLanes<T>);
    SPECGCN_UNROLL for (int r = 0; r < Rows; ++r) {
      SPECGCN_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
          multiply_add<T>(a[r * down] - V{}, factors[v], sums[r][v]);
    }
  }
  SPECGCN_UNROLL for (int r = 0; r < Rows; ++r) {
    SPECGCN_UNROLL for (int v = 0; v < Vectors; ++v)
        store(out + r * stride + v * kLanes<T>, sums[r][v]);
  }
}

// Rows [row, end) of the vectors that begin at `column`, as many as there are or as fit.
template <int Vectors, class T>
SPECGCN_APART void product_strip(const DenseBlock<T>& block, int64_t row, int64_t end,
                                 int64_t column) {
  if constexpr (Vectors > 1)
    if (block.columns - column <= (Vectors - 1) * kLanes<T>)
      return product_strip<Vectors - 1>(block, row, end, column);
  constexpr int Rows = Vectors == kProductVectors ? 6 : 8;
  for (; row + Rows <= end; row += Rows) product_tile<Rows, Vectors>(block, row, column);
  for (; row + 4 <= end; row += 4) product_tile<4, Vectors>(block, row, column);
  for (; row + 2 <= end; row += 2) product_tile<2, Vectors>(block, row, column);
  if (row < end) product_tile<1, Vectors>(block, row, column);
}

template <class T>
void dense_product(const DenseBlock<T>& block) {
  for (int64_t row = 0; row < block.rows; row += kProductRows) {
    const int64_t end = row + kProductRows < block.rows ? row + kProductRows : block.rows;
    for (int64_t column = 0; column < block.columns; column += kProductVectors * kLanes<T>)
      product_strip<kProductVectors>(block, row, end, column);
  }
}

}  // namespace
}  // namespace specgcn
