// Iterative refinement: u += S^-1 (f - S u), until the rounding of the last correction is within
// the goal too. One round is enough unless the system is ill-conditioned or the goal is very fine.
#include "solvers/solve.hpp"

#include <bit>

namespace specgcn {
namespace {

// Each round gains several digits, or the system is too ill-conditioned for the method.
constexpr int kMostRounds = 8;
// Where constants are not kept, a spread below this share of the data is lost in their rounding.
constexpr double kLeastSpread = 1e-6;

// The share of `tol` that a method may use up. The rest is for rounding.
constexpr double kMethodShare = 0.8;

bool leaves_room(const Lanes& rounding, const Goal& goal) {
  return all_within(rounding,
                    by_lane([&](int j) { return goal.absolute[j] * (1 / kMethodShare - 1); }));
}

// A sum of products, with twice the digits of a double (Ogita, Rump and Oishi 2005).
class LongSum {
 public:
  // Adds weight (a - b).
  void add_flow(double weight, double a, double b) {
    const auto [difference, rest] = two_sum(a, -b);
    const double product = weight * difference;
    const auto [sum, lost] = two_sum(high_, product);
    high_ = sum;
    low_ += lost + std::fma(weight, difference, -product) + weight * rest;
  }
  double value() const { return high_ + low_; }

 private:
  static std::pair<double, double> two_sum(double a, double b) {
    const double sum = a + b, part = sum - a;
    return {sum, (a - (sum - part)) + (b - part)};
  }
  double high_ = 0, low_ = 0;
};

// Columns [first, first + count) of the signals. Inside, they are shifted and scaled to about 1.
class PanelSolver {
 public:
  PanelSolver(const Method& method, const Signals& signals, int width, int threads, Halo* halo)
      : method_(method),
        system_(*method.system),
        csr_(system_.pattern()),
        signals_(signals),
        work_(method.panels(width, threads, halo)) {
    if (!halo) return;
    for (auto* vector : {&u_, &work_.r, &work_.x, &work_.p, &work_.q}) work_.allocated(*vector);
    halo->ready(width);
  }

  bool solve(Offset first, Allowance allowance) {
    first_ = first;
    count_ = static_cast<int>(std::min<Offset>(work_.width, signals_.width - first));
    Goal goal = choose_units();
    goal.allowance = allowance;
    const double amplification = std::max(method_.amplification, allowance.amplification);
    for (int round = 0; round < kMostRounds; ++round) {
      load_residual(round > 0);
      const bool is_known_safe = method_.never_subtracts && signals_.are_data && round == 0;
      Lanes source = spread_;
      if (method_.never_subtracts && !is_known_safe)
        source = work_.peaks(work_.r, method_.inverse_diagonal);
      if (!method_.correct(work_, goal)) return false;

      const Lanes size = is_known_safe ? source : work_.peaks(work_.r, method_.scale);
      if (!method_.never_subtracts)
        source = system_.right.empty() ? size : work_.peaks(work_.r, {});
      if (round == 0)
        std::swap(u_, work_.r);
      else
        work_.each_chunk([&](const Chunk& chunk) {
          work_.blend(u_, in_all_lanes(1), work_.r, in_all_lanes(1), chunk);
        });
      if (!signals_.are_data)
        goal.absolute = goal.allowed(round == 0 ? size : work_.peaks(u_, method_.scale));

      // The first correction is the answer, so only the size of a later one says anything.
      const double gain = method_.rounding * (is_known_safe ? 1 : amplification);
      const Lanes rounding = by_lane([&](int j) {
        return size[j] == 0 ? 0
                            : std::min(gain * (source[j] + system_.drift * uncentred_[j]), size[j]);
      });
      if (leaves_room(rounding, goal) || (round == 0 && is_safe_after_all(goal))) return store();
    }
    return false;
  }

 private:
  double given(Offset node, int j) const {
    return signals_.given[node * signals_.width + first_ + j];
  }
  double right(Offset node) const { return system_.right.empty() ? 1 : system_.right[node]; }
  double source(Offset node, int j) const {
    return given(node, j) * (system_.left.empty() ? 1 : system_.left[node]);
  }
  double data(Offset node, int j) const {
    if (!signals_.are_data) return 0;
    const double value = given(node, j) * inverse_unit_[j] - offset_[j];
    return system_.right.empty() ? value : value / system_.right[node];
  }
  double value(Offset node, int j) const {
    return system_.is_fixed(node) ? data(node, j)
                                  : u_[method_.position[node] * Offset{work_.width} + j];
  }

  // Taking out means can double an error, and halve the answer.
  Goal choose_units() {
    std::array<double, 2 * kPanelLanes> ends;  // the greatest values, and minus the least
    ends.fill(-INFINITY);
    for (Offset node = 0; node < csr_.rows; ++node) {
      if (signals_.are_data && system_.ties[node] == 0) continue;
      for (int j = 0; j < count_; ++j) {
        const double value = signals_.are_data ? given(node, j) : source(node, j);
        ends[j] = std::max(ends[j], value);
        ends[kPanelLanes + j] = std::max(ends[kPanelLanes + j], -value);
      }
    }
    if (work_.halo) work_.halo->combine(ends, 0);
    const bool centres = signals_.are_data && system_.right.empty() && system_.leaks.empty();
    Goal goal;
    for (int lane = 0; lane < kPanelLanes; ++lane) {
      const int j = lane % work_.width;
      const double size = std::max(ends[j], ends[kPanelLanes + j]);
      const int exponent = size > 0 ? std::clamp(std::ilogb(size), -1000, 1000) : 0;
      inverse_unit_[lane] = std::ldexp(1, -exponent);
      const double high = size > 0 ? ends[j] * inverse_unit_[lane] : 0;
      const double low = size > 0 ? -ends[kPanelLanes + j] * inverse_unit_[lane] : 0;
      offset_[lane] = centres ? (high + low) / 2 : 0;
      spread_[lane] = centres ? high - low : std::max(high - low, high == low ? 1 : kLeastSpread);
      goal.absolute[lane] = signals_.are_data ? signals_.tol * kMethodShare * spread_[lane] : 0;
    }
    if (!signals_.are_data)
      goal.relative = signals_.tol * kMethodShare / (system_.floating.empty() ? 1 : 4);
    return goal;
  }

  // The residual of 0, or of u. Pinned nodes get theirs too, since it counts in a component's mean.
  void load_residual(bool of_solution) {
    const int width = work_.width;
    Panels::Vector& r = work_.allocated(work_.r);
    if (of_solution) work_.tally([](const Chunk&, Tally&) {}, &u_);
    const Offset work = of_solution ? 8 * csr_.entries() : csr_.rows;
    parallel_rows(csr_.rows, work * width, work_.requested, [&](Offset row) {
      const Index node = method_.order[row];
      double* out = &r[row * width];
      const bool is_known = signals_.are_data && system_.is_fixed(node);
      for (int j = is_known ? 0 : count_; j < width; ++j) out[j] = 0;
      if (is_known) return;
      if (of_solution)
        for (int j = 0; j < count_; ++j) out[j] = residual(node, j);
      else if (signals_.are_data)
        pull_of_data(node, out);
      else
        for (int j = 0; j < count_; ++j) out[j] = source(node, j) * inverse_unit_[j];
    });
    if (system_.floating.empty()) return;
    uncentred_ = work_.peaks(r, {});
    const Array<double> means = component_means(
        method_, work_, system_.floating, [&](Offset row, int j) { return r[row * width + j]; });
    parallel_rows(csr_.rows, csr_.rows * width, work_.requested, [&](Offset row) {
      const Index node = method_.order[row];
      const double* mean = &means[system_.components.labels[node] * Offset{width}];
      for (int j = 0; j < width; ++j) r[row * width + j] -= system_.floating[node] * mean[j];
    });
  }

  void pull_of_data(Index node, double* out) const {
    const double tie = system_.ties[node];
    for (int j = 0; j < count_; ++j) out[j] = tie > 0 ? tie * data(node, j) : 0;
    if (system_.free_nodes == csr_.columns || (system_.dominant && system_.ground[node] == 0))
      return;
    for (Offset at = csr_.indptr[node]; at < csr_.indptr[node + 1]; ++at)
      if (system_.is_fixed(csr_.indices[at]))
        for (int j = 0; j < count_; ++j) out[j] += system_.weight(at) * data(csr_.indices[at], j);
  }

  double residual(Index node, int j) const {
    const double own = value(node, j), tie = system_.is_fixed(node) ? 0 : system_.ties[node];
    LongSum sum;
    if (!signals_.are_data) sum.add_flow(inverse_unit_[j], source(node, j), 0);
    if (tie > 0) sum.add_flow(tie, data(node, j), own);
    sum.add_flow(system_.leak(node), 0, own);
    for (Offset at = csr_.indptr[node]; at < csr_.indptr[node + 1]; ++at)
      sum.add_flow(system_.weight(at), value(csr_.indices[at], j), own);
    return sum.value();
  }

  // The amplification speaks for the worst sources, and these may lie far from any weak edge.
  bool is_safe_after_all(const Goal& goal) {
    if (!method_.never_subtracts) return false;
    load_residual(false);
    for (double& value : work_.r) value = std::abs(value);
    method_.correct(work_, goal);
    const Lanes bound = work_.peaks(work_.r, method_.scale);
    const double gain = method_.amplification * system_.drift;
    return leaves_room(
        by_lane([&](int j) { return method_.rounding * (bound[j] + gain * uncentred_[j]); }), goal);
  }

  bool store() {
    const int width = work_.width;
    Array<double> means;
    if (!system_.floating.empty())
      means = component_means(method_, work_, system_.floating, [&](Offset row, int j) {
        const Index node = method_.order[row];
        return system_.is_fixed(node) ? 0 : system_.floating[node] * u_[row * width + j];
      });
    const Lanes unit = by_lane([&](int j) { return 1 / inverse_unit_[j]; });
    std::atomic<bool> is_finite{true};
    parallel_rows(csr_.rows, csr_.rows * width, work_.requested, [&](Offset node) {
      double* out = signals_.solution + node * signals_.width + first_;
      const double* mean =
          means.empty() ? kZeros.data() : &means[system_.components.labels[node] * Offset{width}];
      const double* own =
          system_.is_fixed(node) ? kZeros.data() : &u_[method_.position[node] * Offset{width}];
      double check = 0;
      for (int j = 0; j < count_; ++j)
        check += 0 * (out[j] = ((own[j] - mean[j]) * right(node) + offset_[j]) * unit[j]);
      if (check != 0) is_finite = false;
      if (signals_.are_data && system_.is_fixed(node))
        for (int j = 0; j < count_; ++j) out[j] = given(node, j);
    });
    return work_.halo ? work_.halo->sum(!is_finite) == 0 : is_finite.load();
  }

  static constexpr Lanes kZeros{};
  const Method& method_;
  const System& system_;
  const Csr& csr_;
  const Signals& signals_;
  Panels work_;
  Panels::Vector u_;
  Offset first_ = 0;
  int count_ = 0;
  Lanes inverse_unit_{}, offset_{}, spread_{};
  Lanes uncentred_{};  // the largest residual from which a mean was taken
};

}  // namespace

bool solve(const Method& method, Allowance allowance, const Signals& signals, int threads,
           Halo* halo) {
  if (signals.width == 0) return true;
  const int width =
      static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<Offset>(signals.width, kPanelLanes)));
  const Offset panels = ceil_div(signals.width, width);
  // Threads that each take whole panels never wait for each other, but need vectors of their own.
  const int useful =
      threads_for(static_cast<double>(method.system->pattern().entries()) * signals.width, threads);
  const bool apart = !halo && panels > 1 && (!method.shares_rows || panels % useful == 0);
  std::atomic<Offset> next{0};
  std::atomic<bool> kept{true};
  parallel(apart ? static_cast<int>(std::min<Offset>(useful, panels)) : 1, [&](Team& team) {
    PanelSolver solver(method, signals, width, team.size() > 1 ? 1 : threads, halo);
    for (Offset panel; kept && (panel = next++) < panels;)
      if (!solver.solve(panel * width, allowance)) kept = false;
    team.barrier();  // Unlike the end of the region, this lets Ctrl-C in.
  });
  return kept;
}

}  // namespace specgcn
