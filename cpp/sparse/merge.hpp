// Two matrices of one shape, combined entry by entry.
#pragma once

#include <cmath>

#include "sparse/by_rows.hpp"

namespace specgcn {

inline Complex checked_sum(Complex sum) {
  if (!std::isfinite(sum.real()) || !std::isfinite(sum.imag()))
    throw std::invalid_argument("two entries add up to more than float64 holds; scale them down");
  return sum;
}

// The matrix of combine(a[i, j], b[i, j]) wherever either has an entry, without zeros.
template <class Combine>
Matrix merged(const Matrix& a, const Matrix& b, Values kind, int threads, Combine combine) {
  const Csr &first = *a.pattern, &second = *b.pattern;
  if (first.rows != second.rows || first.columns != second.columns)
    throw std::invalid_argument("the two matrices differ in shape");
  const Outline outline{first.rows, first.columns, 4 * (first.entries() + second.entries()), kind};
  return matrix_by_rows(outline, threads, [&](Offset row, auto emit) {
    Offset i = first.indptr[row], j = second.indptr[row];
    const Offset i_end = first.indptr[row + 1], j_end = second.indptr[row + 1];
    while (i < i_end || j < j_end) {
      const Index left = i < i_end ? first.indices[i] : INT32_MAX;
      const Index right = j < j_end ? second.indices[j] : INT32_MAX;
      const Complex value = combine(left <= right ? a.value(i++) : Complex(),
                                    right <= left ? b.value(j++) : Complex());
      if (value != 0.0) emit(std::min(left, right), value);
    }
  });
}

}  // namespace specgcn
