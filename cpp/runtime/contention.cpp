#include "runtime/contention.hpp"

#include <algorithm>
#include <atomic>
#include <climits>

#include "runtime/system.hpp"

namespace specgcn {
namespace {

using namespace std::chrono_literals;
using Duration = Clock::duration;

// Less than a scheduler's time slice, and more than it takes to wake a thread.
constexpr Duration kShortestStall = 700us;
// A thread's own clock costs a microsecond to read, so a reading serves for this long.
constexpr Duration kReadingLife = 250us;
// Stalls add up to a debt, which a fifth of the time that passes pays off. No single one reaches a
// limit, since an idle machine has them too. The higher limit holds if the system says that it has
// cores to spare: two threads may then just have woken on the same one.
constexpr Duration kLongestStall = 4ms, kMostDebtIfCrowded = 7ms, kMostDebt = 40ms;
constexpr int kRepaymentShare = 5;
// Each try of more threads runs up the debt again, so the pauses between tries grow.
constexpr Duration kShortestPause = 40ms, kLongestPause = 640ms;

// Threads race on these without a lock, which a fork could inherit. At worst a stall goes
// uncounted.
std::atomic<int> limit{INT_MAX};
std::atomic<Duration> debt{}, pause{};
std::atomic<Clock::time_point> debt_since{}, pause_end{};

void report(Duration stall, Clock::time_point now, int size) {
  if (stall < kShortestStall || size > limit) return;
  const Duration repaid = (now - debt_since.exchange(now)) / kRepaymentShare;
  const Duration owed = debt =
      std::max(debt.load() - repaid, Duration{}) + std::min(stall, kLongestStall);
  if (owed < kMostDebtIfCrowded) return;
  const bool is_crowded = spare_cores() < 0;
  if (!is_crowded && owed < kMostDebt) return;
  // On a crowded machine, the count of spare cores will say when to try again.
  const bool is_repeated = !is_crowded && now - pause_end.load() < kLongestPause;
  pause = is_repeated ? std::min(4 * pause.load(), kLongestPause) : kShortestPause;
  pause_end = now + pause.load();
  debt = Duration{};
  limit = std::max(1, size / 2);
}

struct Reading {
  Clock::time_point wall;
  Duration running;
};

thread_local Reading last_reading;

// Where a thread has no clock, it counts as running all the time, and only late starts are stalls.
Reading read_clocks(Clock::time_point now) {
  return {now, thread_running_time().value_or(now.time_since_epoch())};
}

}  // namespace

int uncontended_threads() {
  if (limit == INT_MAX) return INT_MAX;
  if (const auto now = Clock::now(); now >= pause_end.load()) {
    pause_end = now + kShortestPause;
    if (spare_cores() > 0) limit = INT_MAX;
  }
  return limit;
}

void start_watching(Clock::time_point asked_to_start, int size) {
  const auto now = Clock::now();
  report(now - asked_to_start, now, size);
  if (now - last_reading.wall > kReadingLife) last_reading = read_clocks(now);
}

void look_for_stall(int size) {
  const auto now = Clock::now();
  if (now - last_reading.wall < kShortestStall) return;
  const Reading before = last_reading;
  last_reading = read_clocks(now);
  report(now - before.wall - (last_reading.running - before.running), now, size);
}

}  // namespace specgcn
