#include "runtime/parallel.hpp"

#include <exception>
#include <thread>

#include "runtime/contention.hpp"
#include "runtime/machine.hpp"
#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace specgcn {
namespace {

// Work that repays waking one more thread, which takes a few microseconds.
constexpr double kWorkPerThread = 16384;
// Spins at a barrier before giving the core away, in case the thread that we wait for needs it.
constexpr int kSpinsBeforeYield = 2000;
// Polls between looks at the clock, and time between interrupt checks, which take the GIL.
constexpr unsigned kPollsPerClockRead = 16;
constexpr auto kInterruptInterval = std::chrono::milliseconds(50);

void (*interrupt_check)() = nullptr;

struct Stopped {};
struct Dismissed {};

// The region in which this thread is one of several, so that work nested in it stops with it.
thread_local const Team::Shared* enclosing = nullptr;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void poll_interrupt() {
  thread_local unsigned polls = 0;
  thread_local Clock::time_point last_check;
  if (enclosing && enclosing->stopped.load(std::memory_order_relaxed)) throw Stopped{};
  if (++polls % kPollsPerClockRead != 0 || !interrupt_check) return;
  const auto now = Clock::now();
  if (now - last_check < kInterruptInterval) return;
  last_check = now;
  interrupt_check();
}

void Team::barrier() {
  if (size_ == 1) return;
  look_for_stall(size_);
  const unsigned generation = shared_.generation.load(std::memory_order_acquire);
  if (shared_.arrived.fetch_add(1, std::memory_order_acq_rel) == size_ - 1) {
    shared_.arrived.store(0, std::memory_order_relaxed);
    shared_.size.store(std::min(size_, uncontended_threads()), std::memory_order_relaxed);
    shared_.generation.store(generation + 1, std::memory_order_release);
  }
  for (int spins = 0; shared_.generation.load(std::memory_order_acquire) == generation;) {
    if (spins < kSpinsBeforeYield) {
      ++spins;
      relax();
    } else {
      poll();
      std::this_thread::yield();
    }
  }
  size_ = shared_.size.load(std::memory_order_relaxed);
  if (rank_ >= size_) throw Dismissed{};
}

bool repays_threads(double work) { return work >= 2 * kWorkPerThread; }

int threads_for(double work, int requested) {
  if (!repays_threads(work)) return 1;
  const int most = std::min(available_threads(requested), uncontended_threads());
  return static_cast<int>(std::min<double>(work / kWorkPerThread, most));
}

void parallel(int threads, const std::function<void(Team&)>& body) {
  Team::Shared shared;
  if (threads > 1) threads = enclosing ? 1 : std::min(threads, uncontended_threads());
  if (threads <= 1) {
    Team team(0, 1, shared);
    return body(team);
  }
  std::exception_ptr failure;
  const auto opened = Clock::now();
  const auto take_part = [&](int rank, int size) {
    enclosing = &shared;
    try {
      Team team(rank, size, shared);
      start_watching(opened, team.size());
      body(team);
      if (team.size() > 1) look_for_stall(team.size());
    } catch (Dismissed) {
    } catch (...) {
      if (!shared.stopped.exchange(true)) failure = std::current_exception();
    }
    enclosing = nullptr;
  };
  run_on_threads(threads, std::cref(take_part));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace specgcn
