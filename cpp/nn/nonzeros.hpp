// What is not zero in a dense matrix: the words of a bag of words, or the rows that a loss reaches.
#pragma once

#include <bit>
#include <optional>

#include "nn/elementwise.hpp"
#include "sparse/matrix.hpp"

namespace specgcn {

// Whether the mean of count(row) is at most `limit` on a few rows, which spares most dense matrices
// a whole pass.
template <class Count>
bool is_likely_below(double limit, Offset rows, Count count) {
  constexpr Offset kSampledRows = 32;
  const Offset step = rows / kSampledRows + 1;
  Offset total = 0;
  for (Offset row = 0; row < rows; row += step) total += count(row);
  return total <= limit * ceil_div(rows, step);
}

// The pattern and values of the entries that are not 0, or nothing if they fill more than
// `most_share` of the matrix.
template <class T>
std::optional<std::pair<Matrix, Array<T>>> few_nonzeros(const T* x, Index rows, Index columns,
                                                        double most_share, int threads) {
  const Offset words = ceil_div(columns, 32);
  Array<std::uint32_t> masks(rows * words);
  const auto scan = [&](Offset row) {
    return kernels<T>().mark_nonzeros(x + row * columns, columns, masks.data() + row * words);
  };
  if (!is_likely_below(most_share * columns, rows, scan)) return {};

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

// The rows that are not all zeros, or nothing if they are more than `most_share` of all.
template <class T>
std::optional<Array<Index>> few_nonzero_rows(const T* x, Index rows, Offset columns,
                                             double most_share, int threads) {
  // Rows are looked at in pieces of this length, so that a full one is seen at once.
  constexpr Offset kPiece = 128;
  Array<std::uint8_t> is_used(rows);
  const auto scan = [&](Offset row) {
    std::uint32_t masks[kPiece / 32];
    const T* own = x + row * columns;
    for (Offset at = 0; at < columns; at += kPiece)
      if (own[at] != 0 ||
          kernels<T>().mark_nonzeros(own + at, std::min(kPiece, columns - at), masks))
        return true;
    return false;
  };
  if (!is_likely_below(most_share, rows, scan)) return {};
  const auto work = static_cast<Offset>(rows * (columns / kElementsPerEntry));
  parallel_rows(rows, work, threads, [&](Offset row) { is_used[row] = scan(row); });
  Array<Index> used;
  for (Index row = 0; row < rows; ++row)
    if (is_used[row]) used.push_back(row);
  return std::ssize(used) > most_share * rows ? std::nullopt : std::optional(std::move(used));
}

}  // namespace specgcn
