// The entries of a dense matrix that is mostly zeros, such as a bag of words.
#pragma once

#include <bit>
#include <optional>

#include "nn/elementwise.hpp"
#include "sparse/matrix.hpp"

namespace specgcn {

// Their pattern and values, or nothing if they fill more than `most_share` of the matrix.
template <class T>
std::optional<std::pair<Matrix, Array<T>>> few_nonzeros(const T* x, Index rows, Index columns,
                                                        double most_share, int threads) {
  // A look at so many rows spares most dense matrices the whole pass.
  constexpr Offset kSampledRows = 8;
  const Offset words = ceil_div(columns, 32), step = rows / kSampledRows + 1;
  Array<std::uint32_t> masks(rows * words);
  const auto scan = [&](Offset row) {
    return kernels<T>().mark_nonzeros(x + row * columns, columns, masks.data() + row * words);
  };
  Offset sampled = 0;
  for (Offset row = 0; row < rows; row += step) sampled += scan(row);
  if (sampled > most_share * columns * ceil_div(rows, step)) return {};

  Csr csr{rows, columns, Array<Offset>(rows + Offset{1}, 0), {}};
  const auto work = static_cast<Offset>(rows * (columns / kElementsPerEntry));
  parallel_rows(rows, work, threads, [&](Offset row) { csr.indptr[row + 1] = scan(row); });
  std::partial_sum(csr.indptr.begin(), csr.indptr.end(), csr.indptr.begin());
  if (csr.entries() > std::min<double>(most_share * columns * rows, INT32_MAX)) return {};

  csr.indices = Array<Index>(csr.entries());
  Array<T> values(csr.entries());
  parallel_rows(rows, rows * words, threads, [&](Offset row) {
    Offset at = csr.indptr[row];
    for (Offset word = 0; word < words; ++word)
      for (auto bits = masks[row * words + word]; bits; bits &= bits - 1, ++at) {
        csr.indices[at] = static_cast<Index>(32 * word + std::countr_zero(bits));
        values[at] = x[row * columns + csr.indices[at]];
      }
  });
  return std::pair(unweighted(std::move(csr)), std::move(values));
}

}  // namespace specgcn
