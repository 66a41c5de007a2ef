// Finds the fastest strategy for each shape of call, by timing the calls themselves.
//
// No strategy changes a bit of the result, so every trial is useful work. From a first guess, it
// tries the strategies that differ from the fastest in one thing. Old timings are renewed now and
// then, since the cores and caches that a process gets can change while it runs.
#pragma once

#include <atomic>

#include "runner/strategy.hpp"

namespace specgcn {

class Tuner {
 public:
  Strategy choose(const Choices& choices) {
    const Turn turn(busy_);
    return turn.is_ours ? history_of(choices).choose(choices) : choices.guess();
  }

  void record(const Choices& choices, const Strategy& strategy, double seconds) {
    const Turn turn(busy_);
    if (turn.is_ours) history_of(choices).record(strategy, seconds);
  }

 private:
  // Shapes that are remembered.
  static constexpr std::size_t kShapes = 32;
  // The first call finds nothing in the cache, so trials start after the second.
  static constexpr int kCallsBeforeTrials = 2;
  // The share of all time that may be lost to new strategies, and to renewing old timings.
  static constexpr double kLostToNew = 0.25, kLostToOld = 0.02;
  // A trial shorter than this mostly refills the cache, so it is run twice.
  static constexpr double kShortSeconds = 0.003;

  struct Timing {
    Strategy strategy;
    double latest, before;  // seconds
    Offset when;            // in calls

    // Noise only ever adds time.
    double seconds() const { return std::min(latest, before); }
  };

  struct History {
    Shape shape;
    std::vector<Timing> timings;
    Offset calls = 0;
    double spent = 0, lost = 0;  // seconds, since the last renewal
    bool repeats = false;

    const Timing& fastest() const {
      return *std::ranges::min_element(timings, {}, &Timing::seconds);
    }
    auto find(const Strategy& strategy) {
      return std::ranges::find(timings, strategy, &Timing::strategy);
    }

    Strategy choose(const Choices& choices) {
      if (calls < kCallsBeforeTrials) return choices.guess();
      if (repeats) return std::ranges::max_element(timings, {}, &Timing::when)->strategy;
      const Timing& best = fastest();
      if (lost > kLostToNew * spent) return best.strategy;
      const Timing* oldest = &best;
      for (const Strategy& other : choices.variants_of(best.strategy)) {
        const auto known = find(other);
        if (known == timings.end()) return other;
        if (known->when < oldest->when) oldest = &*known;
      }
      if (lost + oldest->seconds() - best.seconds() / 2 > kLostToOld * spent) return best.strategy;
      spent = lost = 0;
      return oldest->strategy;
    }

    void record(const Strategy& strategy, double seconds) {
      const auto known = find(strategy);
      const bool is_fresh = known == timings.end() || known->when + 1 < calls;
      if (!timings.empty() && fastest().strategy != strategy)
        lost += std::max(0.0, seconds - fastest().seconds());
      spent += seconds;
      repeats = is_fresh && seconds < kShortSeconds;
      const Timing timing{strategy, seconds, is_fresh ? seconds : known->latest, calls++};
      known == timings.end() ? timings.push_back(timing) : void(*known = timing);
    }
  };

  // Nobody waits for a turn, so a fork can inherit no held lock. A call that finds another in here
  // goes untuned.
  struct Turn {
    explicit Turn(std::atomic_flag& flag) : busy(flag), is_ours(!flag.test_and_set()) {}
    ~Turn() {
      if (is_ours) busy.clear();
    }
    std::atomic_flag& busy;
    const bool is_ours;
  };

  History& history_of(const Choices& choices) {
    const auto known = std::ranges::find(histories_, choices.shape, &History::shape);
    if (known != histories_.end()) return *known;
    if (histories_.size() == kShapes) histories_.erase(histories_.begin());
    return histories_.emplace_back(History{choices.shape, {}});
  }

  std::atomic_flag busy_;
  std::vector<History> histories_;
};

}  // namespace specgcn
