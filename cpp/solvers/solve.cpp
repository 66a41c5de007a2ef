// Iterative refinement: u += S^-1 (f - S u), until the rounding of the last correction is within
// the goal too. One round is enough unless the system is ill-conditioned or the goal is very fine.
#include "solvers/solve.hpp"

#include "solvers/floating_means.hpp"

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

// Width columns of the signals at a time. Inside, they are shifted and scaled to about 1.
template <int Width>
class PanelSolver {
 public:
  PanelSolver(const Method& method, const Signals& signals, int threads, Halo* halo)
      : method_(method),
        system_(*method.system),
        csr_(system_.pattern()),
        signals_(signals),
        work_(method.panels(Width, threads, halo)) {
    if (!halo) return;
    for (auto* vector : {&u_, &work_.r, &work_.x, &work_.p, &work_.q}) work_.allocated(*vector);
    halo->ready(Width);
  }

  bool solve(Offset first, Allowance allowance) {
    first_ = first;
    count_ = static_cast<int>(std::min<Offset>(Width, signals_.width - first));
    Goal goal = choose_units();
    goal.allowance = allowance;
    const double amplification = std::max(method_.amplification, allowance.amplification);
    const Lanes drift = find_means();
    const double unseen = method_.rounding * kEpsilon;  // the share that even a long sum loses
    Lanes floor{};                                      // and the error that this can cause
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
      if (!signals_.are_data) {
        // An early answer may be mostly error, and so far too large.
        const Lanes answer = round == 0 ? size : work_.peaks(u_, method_.scale);
        goal.absolute = by_lane([&](int j) { return goal.relative * answer[j]; });
      }

      const double gain = is_known_safe ? 1 : amplification;
      const auto bound = [&](double share) {
        return by_lane([&](int j) {
          const double error = share * source[j] + (round == 0 ? drift[j] : 0);
          return error == 0 ? 0 : gain * error;
        });
      };
      Lanes rounding = bound(method_.rounding);
      if (round == 0) {
        if (is_within(rounding, method_.rounding, goal)) return store();
        floor = bound(unseen);
        continue;
      }
      // With data, the solution is an average of them, so a small correction shows a small error.
      // Sources can cancel, which hides an error from the correction.
      if (signals_.are_data)
        rounding = by_lane([&](int j) { return std::min(rounding[j], size[j]); });
      if (leaves_room(rounding, goal))
        return (signals_.are_data || is_within(floor, unseen, goal)) && store();
    }
    return false;
  }

 private:
  using Row = std::array<double, Width>;

  template <class Value>
  static Row row_of(Value value) {
    Row row;
    for (int j = 0; j < Width; ++j) row[j] = value(j);
    return row;
  }

  // The last panel is filled up with zeros.
  Row given(Offset node) const {
    const double* values = signals_.given + node * signals_.width + first_;
    if (Width == 1 || count_ == Width) return row_of([=](int j) { return values[j]; });
    return row_of([&](int j) { return j < count_ ? values[j] : 0; });
  }
  Row in_units(Offset node) const {
    const Row values = given(node);
    return row_of([&](int j) { return values[j] * inverse_unit_[j]; });
  }
  const Mean* mean_at(Offset node) const {
    static constexpr std::array<Mean, Width> kNone{};
    return means_.empty() ? kNone.data() : &means_[system_.components.labels[node] * Offset{Width}];
  }
  Row data(Offset node) const {
    if (!signals_.are_data) return {};
    const Row values = given(node);
    const Row moved = row_of([&](int j) { return values[j] * inverse_unit_[j] - offset_[j]; });
    if (system_.right.empty()) return moved;
    return row_of([&](int j) { return moved[j] / system_.right[node]; });
  }
  Row solved(Offset node) const {
    const double* values = &u_[method_.position[node] * Offset{Width}];
    return row_of([=](int j) { return values[j]; });
  }
  Row value(Offset node) const { return system_.is_fixed(node) ? data(node) : solved(node); }

  // Chooses the shift and the scale of each column, and returns the goal in those units. Taking out
  // means can double an error and halve the answer, so floating components make it 4 times finer.
  Goal choose_units() {
    Row greatest = row_of([](int) { return -INFINITY; }), minus_least = greatest;
    for (Offset node = 0; node < csr_.rows; ++node) {
      if (signals_.are_data && system_.ties[node] == 0) continue;
      const double left = signals_.are_data ? 1 : system_.left_at(node);
      const Row values = row_of([left, row = given(node)](int j) { return row[j] * left; });
      greatest = row_of([&](int j) { return std::max(greatest[j], values[j]); });
      minus_least = row_of([&](int j) { return std::max(minus_least[j], -values[j]); });
    }
    std::array<double, 2 * Width> ends;
    std::ranges::copy(minus_least, std::ranges::copy(greatest, ends.begin()).out);
    if (work_.halo) work_.halo->combine(ends, 0);
    const bool centres = signals_.are_data && system_.right.empty() && system_.leaks.empty();
    Goal goal;
    for (int lane = 0; lane < kPanelLanes; ++lane) {
      const int j = lane % Width;
      const double size = std::max(ends[j], ends[Width + j]);
      const int exponent = size > 0 ? std::clamp(std::ilogb(size), -1000, 1000) : 0;
      inverse_unit_[lane] = std::ldexp(1, -exponent);
      const double high = size > 0 ? ends[j] * inverse_unit_[lane] : 0;
      const double low = size > 0 ? -ends[Width + j] * inverse_unit_[lane] : 0;
      offset_[lane] = centres ? (high + low) / 2 : 0;
      spread_[lane] = centres ? high - low : std::max(high - low, high == low ? 1 : kLeastSpread);
      goal.absolute[lane] = signals_.are_data ? signals_.tol * kMethodShare * spread_[lane] : 0;
    }
    if (!signals_.are_data)
      goal.relative = signals_.tol * kMethodShare / (system_.floating.empty() ? 1 : 4);
    return goal;
  }

  // Sets means_, and returns the most that their errors add to a source divided by its diagonal.
  Lanes find_means() {
    if (system_.floating.empty()) return {};
    const double rounding = (4 + std::sqrt(csr_.rows)) * kEpsilon;
    means_ = floating_means<Width>(system_, work_.halo, rounding,
                                   [&](Offset node) { return in_units(node); });
    Lanes errors{};
    for (Offset at = 0; at < std::ssize(means_); ++at)
      errors[at % Width] = std::max(errors[at % Width], means_[at].error);
    if (work_.halo) work_.halo->combine(errors, 0);
    return by_lane([&](int j) { return errors[j % Width] * system_.drift; });
  }

  // The residual of 0, or of u.
  void load_residual(bool of_solution) {
    Panels::Vector& r = work_.allocated(work_.r);
    if (of_solution) work_.tally([](const Chunk&, Tally&) {}, &u_);
    const Offset work = of_solution ? 8 * csr_.entries() : csr_.rows;
    parallel_rows(csr_.rows, work * Width, work_.requested, [&](Offset row) {
      const Index node = method_.order[row];
      const Row values = system_.is_fixed(node) ? Row{}
                         : of_solution          ? residual(node)
                         : signals_.are_data    ? pull_of_data(node)
                                                : source(node);
      std::ranges::copy(values, &r[row * Width]);
    });
  }

  Row source(Index node) const {
    const Row values = in_units(node);
    const Mean* mean = mean_at(node);
    const double left = system_.left_at(node), right = system_.right_at(node);
    return row_of(
        [&](int j) { return left * ((values[j] - right * mean[j].high) - right * mean[j].low); });
  }

  Row pull_of_data(Index node) const {
    Row pull{};
    const auto add = [&](double weight, const Row& values) {
      pull = row_of([&](int j) { return pull[j] + weight * values[j]; });
    };
    if (system_.ties[node] > 0) add(system_.ties[node], data(node));
    if (system_.free_nodes == csr_.columns || (system_.dominant && system_.ground[node] == 0))
      return pull;
    for (Offset at = csr_.indptr[node]; at < csr_.indptr[node + 1]; ++at)
      if (system_.is_fixed(csr_.indices[at])) add(system_.weight(at), data(csr_.indices[at]));
    return pull;
  }

  Row residual(Index node) const {
    const Row own = value(node);
    LongSums<Width> sums;
    if (!signals_.are_data) {
      const Mean* mean = mean_at(node);
      const double left = system_.left_at(node), right = system_.right_at(node);
      sums.add_flow(left, in_units(node), row_of([&](int j) { return right * mean[j].high; }));
      sums.add_flow(left, {}, row_of([&](int j) { return right * mean[j].low; }));
    }
    if (system_.ties[node] > 0) sums.add_flow(system_.ties[node], data(node), own);
    if (system_.leak(node) != 0) sums.add_flow(system_.leak(node), {}, own);
    for (Offset at = csr_.indptr[node]; at < csr_.indptr[node + 1]; ++at)
      sums.add_flow(system_.weight(at), value(csr_.indices[at]), own);
    return row_of([&](int j) { return sums.value(j); });
  }

  // Whether the goal is kept if each source is off by `share` of itself. `bound` is the error in
  // the worst case. If that is too large, one more solve finds it for these sources, which may lie
  // far from any weak edge.
  bool is_within(const Lanes& bound, double share, const Goal& goal) {
    if (leaves_room(bound, goal)) return true;
    if (!method_.never_subtracts) return false;
    load_residual(false);
    parallel_rows(system_.free_nodes, 0, work_.requested, [&](Offset row) {
      const Index node = method_.order[row];
      const double mass = means_.empty() ? 0 : system_.floating[node];
      for (int j = 0; j < Width; ++j) {
        double& value = work_.r[row * Width + j];
        value = share * std::abs(value) + mass * mean_at(node)[j].error;
      }
    });
    method_.correct(work_, goal);
    return leaves_room(work_.peaks(work_.r, method_.scale), goal);
  }

  bool store() {
    Array<double> means;
    if (!system_.floating.empty())
      means = component_means(method_, work_, system_.floating, [&](Offset row, int j) {
        const Index node = method_.order[row];
        return system_.is_fixed(node) ? 0 : system_.floating[node] * u_[row * Width + j];
      });
    const Row unit = row_of([&](int j) { return 1 / inverse_unit_[j]; });
    const auto answer = [&](Offset node) {
      if (signals_.are_data && system_.is_fixed(node)) return given(node);
      Row own = system_.is_fixed(node) ? Row{} : solved(node);
      for (int j = 0; j < Width && !means.empty(); ++j)
        own[j] -= means[system_.components.labels[node] * Offset{Width} + j];
      const double right = system_.right_at(node);
      return row_of([&](int j) { return (own[j] * right + offset_[j]) * unit[j]; });
    };
    std::atomic<bool> is_finite{true};
    parallel_row_blocks(csr_.rows, csr_.rows * Width, work_.requested, [&](Offset at, Offset end) {
      Row check{};
      for (; at < end; ++at) {
        const Row values = answer(at);
        double* out = signals_.solution + at * signals_.width + first_;
        if (Width == 1 || count_ == Width)
          std::ranges::copy(values, out);
        else
          for (int j = 0; j < count_; ++j) out[j] = values[j];
        check = row_of([&](int j) { return check[j] + 0 * values[j]; });
      }
      if (check != Row{}) is_finite = false;
    });
    return work_.halo ? work_.halo->sum(!is_finite) == 0 : is_finite.load();
  }

  const Method& method_;
  const System& system_;
  const Csr& csr_;
  const Signals& signals_;
  Panels work_;
  Panels::Vector u_;
  Offset first_ = 0;
  int count_ = 0;
  Lanes inverse_unit_{}, offset_{}, spread_{};
  Array<Mean> means_;
};

template <int Width>
bool solve_in_panels(const Method& method, Allowance allowance, const Signals& signals, int threads,
                     Halo* halo) {
  if constexpr (Width > 1)
    if (signals.width <= Width / 2)
      return solve_in_panels<Width / 2>(method, allowance, signals, threads, halo);
  const Offset panels = ceil_div(signals.width, Width);
  // Threads that each take whole panels never wait for each other, but need vectors of their own.
  const int useful =
      threads_for(static_cast<double>(method.system->pattern().entries()) * signals.width, threads);
  const bool apart = !halo && panels > 1 && (!method.shares_rows || panels % useful == 0);
  std::atomic<Offset> next{0};
  std::atomic<bool> kept{true};
  parallel(apart ? static_cast<int>(std::min<Offset>(useful, panels)) : 1, [&](Team& team) {
    PanelSolver<Width> solver(method, signals, team.size() > 1 ? 1 : threads, halo);
    for (Offset panel; kept && (panel = next++) < panels;)
      if (!solver.solve(panel * Width, allowance)) kept = false;
    team.barrier();  // Unlike the end of the region, this lets Ctrl-C in.
  });
  return kept;
}

}  // namespace

bool solve(const Method& method, Allowance allowance, const Signals& signals, int threads,
           Halo* halo) {
  return signals.width == 0 ||
         solve_in_panels<kPanelLanes>(method, allowance, signals, threads, halo);
}

}  // namespace specgcn
