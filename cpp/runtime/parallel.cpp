#include "runtime/parallel.hpp"

#include <chrono>
#include <exception>
#include <thread>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "runtime/machine.hpp"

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

// The region in which this thread is one of several, so that work nested in it stops with it.
thread_local const Team::Shared* enclosing = nullptr;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void poll_interrupt() {
  thread_local unsigned polls = 0;
  thread_local std::chrono::steady_clock::time_point last_check;
  if (enclosing && enclosing->stopped.load(std::memory_order_relaxed)) throw Stopped{};
  if (++polls % kPollsPerClockRead != 0 || !interrupt_check) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_check < kInterruptInterval) return;
  last_check = now;
  interrupt_check();
}

void Team::barrier() {
  if (size_ == 1) return;
  const unsigned generation = shared_.generation.load(std::memory_order_acquire);
  if (shared_.arrived.fetch_add(1, std::memory_order_acq_rel) == size_ - 1) {
    shared_.arrived.store(0, std::memory_order_relaxed);
    shared_.generation.store(generation + 1, std::memory_order_release);
    return;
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
}

bool repays_threads(double work) { return work >= 2 * kWorkPerThread; }

int threads_for(double work, int requested) {
  if (!repays_threads(work)) return 1;
  return static_cast<int>(std::min<double>(work / kWorkPerThread, available_threads(requested)));
}

void parallel([[maybe_unused]] int threads, const std::function<void(Team&)>& body) {
  Team::Shared shared;
#ifdef _OPENMP
  if (threads > 1) {
    std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
    {
      const Team::Shared* outer = std::exchange(enclosing, &shared);
      try {
        Team team(omp_get_thread_num(), omp_get_num_threads(), shared);
        body(team);
      } catch (...) {
        if (!shared.stopped.exchange(true)) failure = std::current_exception();
      }
      enclosing = outer;
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  Team team(0, 1, shared);
  body(team);
}

}  // namespace specgcn
