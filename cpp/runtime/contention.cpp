#include "runtime/contention.hpp"

#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <fstream>

namespace specgcn {
namespace {

using namespace std::chrono_literals;
using Duration = Clock::duration;

// Less than a scheduler's time slice, and more than it takes to wake a thread.
constexpr Duration kShortestStall = 700us;
// A thread's own clock costs a microsecond to read, so a reading serves for this long.
constexpr Duration kReadingLife = 250us;
// Stalls add up to a debt, which a fifth of the time that passes pays off. No single one reaches
// the limit, since an idle machine has them too.
constexpr Duration kLongestStall = 4ms, kMostDebt = 7ms;
constexpr int kRepaymentShare = 5;
// Each try of more threads on a busy machine costs a stall, so the pauses between tries double.
constexpr Duration kShortestPause = 40ms, kLongestPause = 640ms;

// Threads race on these without a lock, which a fork could inherit. At worst a stall goes uncounted.
std::atomic<int> limit{INT_MAX};
std::atomic<Duration> debt{}, pause{};
std::atomic<Clock::time_point> debt_since{}, pause_end{};

void report(Duration stall, Clock::time_point now, int size) {
  if (stall < kShortestStall) return;
  const bool is_paused = now < pause_end.load();
  if (is_paused && size > limit) return;
  // Nothing is repaid during a pause, so that one stall soon after it brings the next.
  const Duration repaid = std::max(now - debt_since.load(), Duration{}) / kRepaymentShare;
  const Duration owed = std::max(debt.load() - repaid, Duration{}) + std::min(stall, kLongestStall);
  debt = std::min(owed, kMostDebt);
  debt_since = now;
  if (owed < kMostDebt) return;
  if (now - pause_end.load() > kLongestPause)
    pause = kShortestPause;
  else if (!is_paused)
    pause = std::min(2 * pause.load(), kLongestPause);
  debt_since = pause_end = now + pause.load();
  limit = std::max(1, size / 2);
}

// Linux counts the threads that want a core, which saves most tries. It cannot tell whether an idle
// core is one that we may use.
bool may_have_idle_core() {
  double load;
  long runnable = 0;
  std::ifstream("/proc/loadavg") >> load >> load >> load >> runnable;
  return runnable < sysconf(_SC_NPROCESSORS_ONLN);
}

struct Reading {
  Clock::time_point wall;
  Duration running;
};

thread_local Reading last_reading;

Reading read_clocks(Clock::time_point now) {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return {now, time.tv_sec * 1s + time.tv_nsec * 1ns};
}

}  // namespace

int uncontended_threads() {
  if (limit == INT_MAX) return INT_MAX;
  if (const auto now = Clock::now(); now >= pause_end.load()) {
    if (may_have_idle_core())
      limit = INT_MAX;
    else
      debt_since = pause_end = now + kShortestPause;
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
