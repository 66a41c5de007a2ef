// What normalising an edge list takes, edge by edge.
//
// Each edge keeps an entry of its own. Weights may be negative, 0 or NaN, and pass through.
#pragma once

#include <cmath>

#include "graph/laplacians.hpp"

namespace specgcn {

// The pattern with weights[e] at entries[e], which lists each entry once.
template <class T>
Matrix with_edge_weights(const Matrix& pattern, std::span<const Offset> entries, const T* weights,
                         int threads) {
  const Offset count = std::ssize(entries);
  if (holds_for_all(count, threads, [=](Offset edge) { return weights[edge] == 1; }))
    return pattern;
  Matrix result{pattern.pattern, Values::kReal, Array<double>(count)};
  parallel_rows(count, 0, threads, [&](Offset edge) {
    const Offset entry = entries[edge];
    if (entry < 0 || entry >= count) throw std::invalid_argument("an entry is out of range");
    result.data[entry] = weights[edge];
  });
  return result;
}

// The sum of each row, or of each column, with its signs.
inline Array<double> signed_sums(const Matrix& matrix, bool by_column, int threads) {
  const Csr& csr = *matrix.pattern;
  if (matrix.kind == Values::kNone && !by_column) return row_sums(matrix, threads);
  Array<double> sums(by_column ? csr.columns : csr.rows, 0);
  if (by_column)
    for (Offset at = 0; at < csr.entries(); ++at) sums[csr.indices[at]] += matrix.real(at);
  else
    parallel_rows(csr.rows, csr.entries(), threads, [&](Offset row) {
      const double* data = matrix.data.data();
      sums[row] = std::accumulate(data + csr.indptr[row], data + csr.indptr[row + 1], 0.0);
    });
  return sums;
}

// 1 over the count of each row's entries, or 1 if it has none.
inline Array<double> row_shares(const Matrix& matrix) {
  const Csr& csr = *matrix.pattern;
  return tabulate(csr.rows, 1, [&](Offset row) { return 1 / divisor(csr.length(row)); });
}

// The matrix without its loops, and the weight of each node's last loop, or else `absent`.
inline std::pair<Matrix, Array<double>> split_loops(const Matrix& matrix, double absent,
                                                    int threads) {
  const Csr& csr = *matrix.pattern;
  Array<double> loops(csr.rows, absent);
  if (matrix.pattern->diagonal_entries(threads) == 0) return {matrix, std::move(loops)};
  parallel_rows(csr.rows, csr.entries(), threads, [&](Offset row) {
    for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at)
      if (csr.indices[at] == row) loops[row] = matrix.real(at);
  });
  return {without_diagonal(matrix), std::move(loops)};
}

// diag(of_rows) W diag(of_columns) + diag(diagonal). An empty span drops out.
inline Factors scaled_weights(std::shared_ptr<const Matrix> weights,
                              std::span<const double> of_rows, std::span<const double> of_columns,
                              std::span<const double> diagonal) {
  const auto divisors = [](std::span<const double> scales) {
    Array<double> values(scales.size());
    std::ranges::transform(scales, values.begin(), [](double scale) { return 1 / scale; });
    return values;
  };
  // An unweighted matrix runs on signals that are scaled on the way in and unscaled on the way out.
  // A scale of 0 cannot be undone, so then the matrix gets explicit ones.
  const auto can_be_undone = [](double scale) { return std::isnormal(static_cast<float>(scale)); };
  if (weights->kind == Values::kNone && !(std::ranges::all_of(of_rows, can_be_undone) &&
                                          std::ranges::all_of(of_columns, can_be_undone)))
    weights = std::make_shared<Matrix>(
        Matrix{weights->pattern, Values::kReal, Array<double>(weights->pattern->entries(), 1)});
  return {std::move(weights), 1, divisors(of_rows), divisors(of_columns),
          Array<double>(diagonal.begin(), diagonal.end())};
}

}  // namespace specgcn
