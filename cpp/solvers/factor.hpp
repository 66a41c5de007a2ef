// A method that holds a triangular factor of the system, exact or sampled.
//
// Eliminating node k, whose pivot is t = ground[k] + the sum of its weights, adds
//   W[i, k] W[k, j] / t to the weight between each two neighbours, and
//   W[i, k] ground[k] / t to the ground of each.
// Nothing is subtracted, so a weak edge keeps all its digits beside heavy ones.
#pragma once

#include "runtime/random.hpp"
#include "solvers/method.hpp"
#include "solvers/structure.hpp"

namespace specgcn {

class FactoredMethod : public Method {
 public:
  using Method::Method;

 protected:
  // x = (the factored matrix)^-1 x, on the free nodes.
  void substitute(Panels::Vector& x, const Panels& work) const {
    constexpr Index kBetweenPolls = 1024;
    const Structure& at = *structure_;
    const Triangle factor{at.firsts.data(),       at.own_rows().data(), at.row_starts.data(),
                          at.value_starts.data(), values_.data(),       data_or_null(leaks_)};
    const PanelKernels& sweeps = current_kernels().panels;
    const int width = work.width;
    const auto forward = [&](const Runs& runs) {
      for (auto [begin, end] : runs)
        for (Offset i = begin; i < end; i += kBetweenPolls, poll_interrupt())
          sweeps.forward(factor, x.data(), width, i, std::min<Offset>(i + kBetweenPolls, end));
    };
    const auto backward = [&](const Runs& runs) {
      for (auto run = runs.rbegin(); run != runs.rend(); ++run)
        for (Index i = run->end; i > run->begin; i -= kBetweenPolls, poll_interrupt())
          sweeps.backward(factor, x.data(), width, std::max(i - kBetweenPolls, run->begin), i);
    };
    std::fill_n(&x[order.size() * width], at.copies() * width, 0);
    at.each_branch(work.requested, [&](Offset number) { forward(at.branches[number]); });
    at.each_copy([&](Offset row, Offset copy) {
      for (int j = 0; j < width; ++j) x[row * width + j] += x[copy * width + j];
    });
    forward(at.trunk);
    backward(at.trunk);
    at.each_copy([&](Offset row, Offset copy) {
      for (int j = 0; j < width; ++j) x[copy * width + j] = x[row * width + j];
    });
    at.each_branch(work.requested, [&](Offset number) { backward(at.branches[number]); });
  }

  // Unless the system is dominant, its least eigenvector may change sign, so a random column helps.
  void measure_amplification(int threads) {
    Panels work = panels(system->dominant ? 1 : 2, threads, nullptr);
    work.allocated(work.r);
    parallel_rows(system->free_nodes, 0, threads, [&](Offset row) {
      for (int j = 0; j < work.width; ++j)
        work.r[row * work.width + j] = (j ? signed_uniform(row) : 1) / inverse_diagonal[row];
    });
    substitute(work.r, work);
    amplification = std::ranges::max(work.peaks(work.r, scale));
    rounding = (4 + std::sqrt(system->free_nodes)) * kEpsilon;
  }

  std::shared_ptr<const Structure> structure_;
  Array<double> values_, leaks_;
  Traversal chunks_;  // of the free nodes
};

}  // namespace specgcn
