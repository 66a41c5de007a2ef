// Conjugate gradients with Jacobi's preconditioner, on the row step: no set-up, and all threads.
// It runs on diag(d)^-1 S in the inner product that d weighs, so an unweighted graph needs no
// values.
#pragma once

#include <optional>

#include "runtime/random.hpp"
#include "solvers/conjugate_gradients.hpp"

namespace specgcn {

class PlainIteration final : public Method {
 public:
  PlainIteration(std::shared_ptr<const System> given, int threads)
      : Method(std::move(given)), walk_(walk_of(*system, threads)) {
    traversal = &system->pattern().traversal(Layout::kQuickPlan, threads);
    form_ = &walk_.prepared<double>(*traversal, false, threads);
    adopt_order(traversal->order, threads);
    diagonal_ = by_row(threads, [&](Index node) { return system->diagonal[node]; });
    rounding = kRoundings * kEpsilon;
    shares_rows = true;
  }

  bool correct(Panels& work, const Goal& goal) const override {
    const bool converged = iterate(work, goal, false).converged;
    std::swap(work.r, work.x);
    return converged;
  }

  // The amplification and the steps that it took to find, unless they are too many.
  //
  // On a dominant system this is a proof: if S h >= d / 2 at each node, then S^-1 d <= 2 h. On any
  // other, a random right-hand side makes the iteration meet the least eigenvalue.
  std::optional<std::pair<double, Offset>> probe(Offset steps, int threads, Halo* halo) const {
    Panels work = panels(1, threads, halo);
    for (Panels::Vector* vector : {&work.r, &work.x, &work.p, &work.q}) work.allocated(*vector);
    if (halo) halo->ready(1);
    for (std::size_t row = 0; row < order.size(); ++row)
      work.r[row] = diagonal_[row] * (system->dominant ? 1 : signed_uniform(order[row]));
    const Goal goal{in_all_lanes(system->dominant ? 0.5 : kRandomResidual), 0, {1, steps}};
    const Progress progress = iterate(work, goal, true);
    if (!progress.converged) return {};
    if (!system->dominant) std::ranges::fill(work.x, progress.reach[0]);
    if (!(work.peaks(work.x, {})[0] * rounding < 0.25)) return {};  // Rounding voids the proof.
    return {{2 * work.peaks(work.x, scale)[0], progress.steps}};
  }

 private:
  // By how many roundings the residual that is carried along drifts from the true one.
  static constexpr double kRoundings = 32;
  // The residual at which a random right-hand side has been solved along every eigenvector.
  static constexpr double kRandomResidual = 1e-6;

  // I - diag(d)^-1 W, with rows of I at the fixed nodes.
  static Factors walk_of(const System& system, int threads) {
    const Offset rows = system.pattern().rows;
    Factors walk{system.weights, -1, Array<double>(rows), {}, Array<double>(rows, 1)};
    parallel_rows(rows, 0, threads, [&](Offset i) {
      walk.left[i] = system.is_fixed(i) ? INFINITY : system.diagonal[i];
    });
    return walk;
  }

  // Starts from the best constant on each component. Where little holds a component, that takes
  // out its least eigenvalue, and many small components would cost many steps each.
  Progress iterate(Panels& work, const Goal& goal, bool is_probe) const {
    const Array<Index>& labels = system->components.labels;
    const Offset width = work.width;
    for (Panels::Vector* vector : {&work.x, &work.p, &work.q}) work.allocated(*vector);
    Array<double> means;
    if (system->dominant && !labels.empty())
      means = component_means(*this, work, system->ground, [&](Offset row, int j) {
        return diagonal_[row] > 0 ? work.r[row * width + j] : 0;
      });
    work.each_chunk([&](const Chunk& chunk) {
      for (Offset row = chunk.begin; row < chunk.end; ++row) {
        const bool starts = !means.empty() && diagonal_[row] > 0;
        const double ground = starts ? system->ground[order[row]] : 0;
        for (Offset j = 0, at = row * width; j < width; ++j, ++at) {
          work.x[at] = starts ? means[labels[order[row]] * width + j] : 0;
          work.r[at] = (work.r[at] - ground * work.x[at]) * inverse_diagonal[row];
        }
      }
    });
    const auto multiply = [this](Panels& on, const Chunk& chunk) {
      kernels<double>().step(form_->product(on.q.data(), 1, on.p.data(), 0, on.width), chunk);
    };
    const Array<double> unscaled;
    const auto [factor, steps] = goal.allowance;
    return conjugate_gradients({multiply,
                                {},
                                diagonal_,
                                unscaled,
                                scale,
                                factor,
                                is_probe ? steps : 3 * steps,
                                is_probe ? 0.0 : steps,
                                system->dominant},
                               work, goal);
  }

  const Operator walk_;
  const Prepared<double>* form_;
  Array<double> diagonal_;
};

}  // namespace specgcn
