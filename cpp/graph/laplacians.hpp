// The operators of a graph with adjacency A and degrees D, the row sums of |A|.
#pragma once

#include <cmath>

#include "sparse/operator.hpp"

namespace specgcn {

template <class Function>
Array<double> tabulate(Offset count, int threads, Function function) {
  Array<double> values(count);
  parallel_rows(count, count, threads, [&](Offset i) { values[i] = function(i); });
  return values;
}

// A node of degree 0 has no entry to divide, so any divisor serves.
inline double divisor(double degree) { return degree > 0 ? degree : 1; }

inline Array<double> square_roots(const Array<double>& degrees, double loop, int threads) {
  return tabulate(std::ssize(degrees), threads,
                  [&](Offset i) { return std::sqrt(divisor(degrees[i] + loop)); });
}

enum class Normalization {
  kNone,        // L = D - A
  kSymmetric,   // D^-1/2 L D^-1/2
  kRandomWalk,  // D^-1 L
};

// A must be Hermitian. An isolated node gets a zero row.
inline Factors laplacian(std::shared_ptr<const Matrix> adjacency, Normalization normalization,
                         int threads) {
  // A loop counts in the degree but cancels in D - A, unless it is negative. Leaving it out of
  // both, rather than subtracting it, keeps a heavy loop from swamping light edges.
  const bool has_loops = adjacency->pattern->diagonal_entries(threads) > 0;
  Factors result;
  result.sign = -1;
  result.weights =
      has_loops ? std::make_shared<Matrix>(without_positive_diagonal(*adjacency)) : adjacency;
  result.diagonal = row_sums(*result.weights, threads);
  if (normalization == Normalization::kNone) return result;

  const Array<double> plain = std::move(result.diagonal);
  const Array<double> looped = has_loops ? row_sums(*adjacency, threads) : Array<double>();
  const Array<double>& degrees = has_loops ? looped : plain;
  const Offset nodes = std::ssize(degrees);
  result.diagonal =
      tabulate(nodes, threads, [&](Offset i) { return plain[i] / divisor(degrees[i]); });
  if (normalization == Normalization::kRandomWalk) {
    result.left = tabulate(nodes, threads, [&](Offset i) { return divisor(degrees[i]); });
  } else {
    result.left = square_roots(degrees, 0, threads);
    result.right = tabulate(nodes, threads, [&](Offset i) { return result.left[i]; });
  }
  return result;
}

// diag(m)^-1 K for the masses m, or diag(m)^-1/2 K diag(m)^-1/2.
inline Factors per_mass(std::shared_ptr<const Matrix> stiffness, std::span<const double> masses,
                        bool symmetric) {
  Factors result{std::move(stiffness), 1, {masses.begin(), masses.end()}, {}, {}};
  if (symmetric) result.right = result.left = square_roots(result.left, 0, 0);
  return result;
}

// D^-1 A.
inline Factors mean_adjacency(std::shared_ptr<const Matrix> adjacency, int threads) {
  Factors result;
  result.left = row_sums(*adjacency, threads);
  std::ranges::transform(result.left, result.left.begin(), divisor);
  result.weights = std::move(adjacency);
  return result;
}

// D_out^-1/2 (A + loop I) D_in^-1/2, with the degrees of A + loop I.
inline Factors normalized_adjacency(std::shared_ptr<const Matrix> adjacency, double loop,
                                    bool symmetric, int threads) {
  Factors result;
  result.left = square_roots(row_sums(*adjacency, threads), loop, threads);
  const Offset nodes = std::ssize(result.left);
  result.right = symmetric ? tabulate(nodes, threads, [&](Offset i) { return result.left[i]; })
                           : square_roots(row_sums(transposed(*adjacency), threads), loop, threads);
  if (loop != 0)
    result.diagonal = tabulate(nodes, threads,
                               [&](Offset i) { return loop / (result.left[i] * result.right[i]); });
  result.weights = std::move(adjacency);
  return result;
}

}  // namespace specgcn
