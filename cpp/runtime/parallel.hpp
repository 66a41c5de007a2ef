// The one place that opens parallel regions, and the way out of them on an error or Ctrl-C.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>

#include "runtime/array.hpp"

namespace specgcn {

// Installs the function that long calls poll. It throws to stop the call.
void set_interrupt_check(void (*check)());

// For loops that may run long. It throws on Ctrl-C, and once another thread of the region has.
void poll_interrupt();

// One thread's place in a parallel region.
class Team {
 public:
  struct Shared {
    alignas(kCacheLine) std::atomic<int> arrived{0};
    std::atomic<unsigned> generation{0};
    std::atomic<int> size{0};
    alignas(kCacheLine) std::atomic<bool> stopped{false};
  };

  Team(int rank, int size, Shared& shared) : rank_(rank), size_(size), shared_(shared) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  // The same thread as a team of one, for work that it shares with nobody.
  Team alone() const { return {0, 1, shared_}; }

  // Both throw once any thread has thrown, which an OpenMP barrier could not. Where cores are
  // short, the team may be smaller after a barrier: its last ranks leave the region there.
  void barrier();
  void poll() { poll_interrupt(); }

 private:
  int rank_, size_;
  Shared& shared_;
};

// Whether a second thread would be worth waking. Unlike a count, this may decide how to round.
bool repays_threads(double work);

// Threads worth waking for `work`, counted in entries of a one-column product. `requested` is the
// caller's count, or 0 for the default.
int threads_for(double work, int requested);

// Runs `body` on up to `threads` threads and rethrows the first exception.
void parallel(int threads, const std::function<void(Team&)>& body);

// Calls body(begin, end) on blocks of [0, count). The blocks do not depend on the thread count.
template <class Body>
void parallel_blocks(Offset count, Offset block, int threads, Body body) {
  if (count <= block) return body(Offset{0}, count);
  std::atomic<Offset> next{0};
  parallel(threads, [&](Team& team) {
    for (Offset begin; (begin = next.fetch_add(block)) < count; team.poll())
      body(begin, std::min(begin + block, count));
  });
}

// The same with consecutive blocks to each thread, which then finds its part of an array in its own
// cache from one pass to the next. For even work only.
template <class Body>
void parallel_shares(Offset count, Offset block, int threads, Body body) {
  if (count <= block) return body(Offset{0}, count);
  const Offset blocks = ceil_div(count, block);
  parallel(threads, [&](Team& team) {
    const Offset end = blocks * (team.rank() + 1) / team.size();
    for (Offset i = blocks * team.rank() / team.size(); i < end; ++i, team.poll())
      body(i * block, std::min((i + 1) * block, count));
  });
}

// Whether test(begin, end) holds on every block of [0, count). It stops early if one fails.
template <class Test>
bool holds_on_blocks(Offset count, int threads, Test test) {
  constexpr Offset kBlock = 32768;  // elements: enough to hide the call, few enough to stop soon
  std::atomic<bool> holds{true};
  parallel_shares(count, kBlock, threads, [&](Offset begin, Offset end) {
    if (holds && !test(begin, end)) holds = false;
  });
  return holds;
}

// Whether test(i) holds on all of [0, count).
template <class Test>
bool holds_for_all(Offset count, int threads, Test test) {
  return holds_on_blocks(count, threads_for(count / 2.0, threads), [&](Offset begin, Offset end) {
    int failed = 0;
    for (Offset i = begin; i < end; ++i) failed |= !test(i);
    return !failed;
  });
}

// Blocks of `rows` rows that hold `entries` entries between them.
template <class Body>
void parallel_row_blocks(Offset rows, Offset entries, int requested, Body body) {
  // Entries to a block: enough to hide the shared counter, few enough to balance hubs.
  constexpr double kBlockWork = 16384;
  const double work = static_cast<double>(rows + entries) + 1;
  const auto block = static_cast<Offset>(kBlockWork * static_cast<double>(rows) / work) + 1;
  parallel_blocks(rows, block, threads_for(work, requested), body);
}

template <class Body>
void parallel_rows(Offset rows, Offset entries, int requested, Body body) {
  parallel_row_blocks(rows, entries, requested, [&](Offset begin, Offset end) {
    for (Offset row = begin; row < end; ++row) body(row);
  });
}

}  // namespace specgcn
