// Chebyshev series at given numbers, by Clenshaw's recurrence:
//   b_k = c_k + 2 x b_k+1 - b_k+2, and the sum of c_k T_k(x) is c_0 + x b_1 - b_2.
#pragma once

#include <span>

#include "runtime/parallel.hpp"

namespace specgcn {

// `coefficients` has a row of `terms` for each series, and `values` a row like `x`.
inline void chebyshev_values(std::span<const double> coefficients, Offset terms,
                             std::span<const double> x, double* values, int threads) {
  // Numbers that go through the recurrence together, in vectors and within the first-level cache.
  constexpr Offset kBlock = 256;
  const Offset count = std::ssize(x), series = std::ssize(coefficients) / terms;
  threads = threads_for(static_cast<double>(count) * coefficients.size(), threads);
  parallel_blocks(count, kBlock, threads, [&](Offset begin, Offset end) {
    double next[kBlock], after[kBlock];
    const double* own = x.data() + begin;
    const Offset length = end - begin;
    for (Offset row = 0; row < series; ++row) {
      const double* c = coefficients.data() + row * terms;
      std::fill_n(next, length, terms % 2 ? 0 : c[terms - 1]);
      std::fill_n(after, length, 0);
      // Two steps at a time, so that the arrays are never swapped.
      for (Offset k = (terms - 1) / 2 * 2; k > 0; k -= 2) {
        for (Offset i = 0; i < length; ++i) {
          after[i] = c[k] - after[i] + 2 * own[i] * next[i];
          next[i] = c[k - 1] - next[i] + 2 * own[i] * after[i];
        }
      }
      for (Offset i = 0; i < length; ++i)
        values[row * count + begin + i] = c[0] - after[i] + own[i] * next[i];
    }
  });
}

}  // namespace specgcn
