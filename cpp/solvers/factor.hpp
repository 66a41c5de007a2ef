// A method that holds a triangular factor of the system, exact or sampled.
//
// Eliminating node k, whose pivot is t = ground[k] + the sum of its weights, adds
//   W[i, k] W[k, j] / t to the weight between each two neighbours, and
//   W[i, k] ground[k] / t to the ground of each.
// Nothing is subtracted, so a weak edge keeps all its digits beside heavy ones.
#pragma once

#include "runtime/random.hpp"
#include "solvers/method.hpp"

namespace specgcn {

// The order of elimination, with the fixed nodes last, and where the factor has entries.
// See Triangle.
struct Structure {
  Array<Index> order, firsts, rows;
  Array<Offset> row_starts, value_starts;

  Offset supernodes() const { return std::ssize(firsts) - 1; }
};

class FactoredMethod : public Method {
 public:
  using Method::Method;

 protected:
  // x = (the factored matrix)^-1 x, on the free nodes.
  void substitute(Panels::Vector& x, int width) const {
    constexpr Offset kBetweenPolls = 1024;
    const Structure& at = *structure_;
    const Triangle factor{at.firsts.data(),       at.rows.data(), at.row_starts.data(),
                          at.value_starts.data(), values_.data(), data_or_null(leaks_)};
    const PanelKernels& sweeps = current_kernels().panels;
    const Offset count = at.supernodes();
    for (Offset i = 0; i < count; i += kBetweenPolls, poll_interrupt())
      sweeps.forward(factor, x.data(), width, i, std::min(i + kBetweenPolls, count));
    for (Offset i = count; i > 0; i -= kBetweenPolls, poll_interrupt())
      sweeps.backward(factor, x.data(), width, std::max<Offset>(i - kBetweenPolls, 0), i);
  }

  // Unless the system is dominant, its least eigenvector may change sign, so a random column helps.
  void measure_amplification(int threads) {
    Panels work = panels(system->dominant ? 1 : 2, threads, nullptr);
    work.allocated(work.r);
    parallel_rows(system->free_nodes, 0, threads, [&](Offset row) {
      for (int j = 0; j < work.width; ++j)
        work.r[row * work.width + j] = (j ? signed_uniform(row) : 1) / inverse_diagonal[row];
    });
    substitute(work.r, work.width);
    amplification = std::ranges::max(work.peaks(work.r, scale));
    rounding = (4 + std::sqrt(system->free_nodes)) * kEpsilon;
  }

  std::shared_ptr<const Structure> structure_;
  Array<double> values_, leaks_;
  Traversal chunks_;  // of the free nodes
};

}  // namespace specgcn
