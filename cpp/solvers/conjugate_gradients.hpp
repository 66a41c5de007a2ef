// Preconditioned conjugate gradients, with scalars for each column of a panel. Each step is
//
//   z = B^-1 r,  p = z + beta p,  alpha = <r, z> / <p, A p>,  x += alpha p,  r -= alpha A p,
//
// where beta is the ratio of <r, z> to its last value. It stops on the error at the nodes, which is
// (B^-1 A)^-1 z, and so at most max |z| times an amplification.
#pragma once

#include <bit>

#include "solvers/method.hpp"

namespace specgcn {

struct Iteration {
  std::function<void(Panels&, const Chunk&)> multiply;  // q = A p
  std::function<void(Panels&)> precondition;            // q = B^-1 q; empty if B = I
  const Array<double>& weights;                         // of the inner product
  const Array<double>&scale_of_z, &scale_of_x;          // in which the two are measured
  double amplification;                                 // 0: estimate it from Progress::reach
  Offset most_steps;
  double patience;  // it also gives up once it seems to need more steps than this; 0: never
  bool dominant;
};

struct Progress {
  bool converged = false;
  Offset steps = 0;
  // The sum of the reciprocals of the Ritz values of B^-1 A: what x would be at an eigenvalue of 0.
  // It exceeds the reciprocal of the least eigenvalue that the iteration has met.
  Lanes reach{};
};

// Goes on from work.x, whose residual is work.r.
inline Progress conjugate_gradients(const Iteration& iteration, Panels& work, const Goal& goal) {
  // The amplification is estimated as reach / 2 + kLeastReach. Half is enough, since the reach sums
  // over all Ritz values. The constant covers the first steps, in which there are few.
  constexpr double kLeastReach = 4;
  constexpr Offset kStepsToJudge = 8;
  Panels::Vector &r = work.r, &x = work.x, &p = work.p, &q = work.q;
  const Panels::Vector& z = iteration.precondition ? q : r;
  const Lanes ones = in_all_lanes(1);

  // Changes r by update(chunk), and returns <r, z> and max |z|.
  const auto descend = [&](auto update) {
    const auto measure = [&](const Chunk& chunk, Tally& into) {
      work.dot(into, r, z, iteration.weights, chunk);
      work.peak(into, z, iteration.scale_of_z, chunk);
    };
    if (!iteration.precondition)
      return work.tally(
          [&](const Chunk& chunk, Tally& into) { update(chunk), measure(chunk, into); });
    work.each_chunk([&](const Chunk& chunk) { update(chunk), work.copy(q, r, chunk); });
    iteration.precondition(work);
    return work.tally(measure);
  };

  Progress progress;
  Lanes beta{}, direction{}, first{}, allowed = goal.absolute;
  Tally residual = descend([&](const Chunk& chunk) { work.clear(p, chunk); });
  for (;; ++progress.steps) {
    const Lanes error = by_lane([&](int j) {
      const double factor = iteration.amplification;
      return residual.peaks[j] * (factor > 0 ? factor : progress.reach[j] / 2 + kLeastReach);
    });
    // The size of x costs a pass and soon settles, so it is looked at seldom, and at the end.
    if (goal.relative > 0 &&
        (std::has_single_bit<std::uint64_t>(progress.steps) || all_within(error, allowed)))
      allowed = goal.allowed(work.peaks(x, iteration.scale_of_x));
    if (!std::ranges::all_of(residual.sums, [](double sum) { return std::isfinite(sum); })) break;
    progress.converged = all_within(error, allowed);
    if (progress.converged || progress.steps >= iteration.most_steps) break;
    if (progress.steps == 0) first = residual.sums;
    if (iteration.patience > 0 && progress.steps >= kStepsToJudge) {
      // The steps that are left, at the mean rate so far.
      const Lanes left = by_lane([&](int j) {
        if (j >= work.width || error[j] <= allowed[j]) return 0.0;
        const double gained = std::max(std::log(first[j] / residual.sums[j]) / 2, 1.0);
        return std::log(error[j] / allowed[j]) / gained * static_cast<double>(progress.steps);
      });
      if (!all_within(left, in_all_lanes(iteration.patience))) break;
    }

    work.each_chunk([&](const Chunk& chunk) { work.blend(p, ones, z, beta, chunk); });
    const auto multiply = [&](const Chunk& chunk, Tally& into) {
      iteration.multiply(work, chunk);
      work.dot(into, p, q, iteration.weights, chunk);
    };
    const Lanes curvature = work.tally(multiply, &p).sums;
    // A column that has converged stands still, since its sums could underflow.
    const auto moves = [&](int j) { return !(error[j] <= allowed[j] * kEpsilon); };
    for (int j = 0; j < work.width; ++j) {
      if (!moves(j) || curvature[j] > 0) continue;
      if (iteration.dominant) return progress;  // Only rounding can be to blame.
      throw Indefinite();
    }
    const Lanes alpha =
        by_lane([&](int j) { return moves(j) ? residual.sums[j] / curvature[j] : 0; });
    const Lanes minus_alpha = by_lane([&](int j) { return -alpha[j]; });
    const Tally before = std::exchange(residual, descend([&](const Chunk& chunk) {
                                         work.blend(x, alpha, p, ones, chunk);
                                         work.blend(r, minus_alpha, q, ones, chunk);
                                       }));
    direction = by_lane([&](int j) { return 1 + beta[j] * direction[j]; });
    progress.reach = by_lane([&](int j) { return progress.reach[j] + alpha[j] * direction[j]; });
    beta = by_lane([&](int j) { return moves(j) ? residual.sums[j] / before.sums[j] : 0; });
  }
  return progress;
}

}  // namespace specgcn
