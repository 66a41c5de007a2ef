// The threads of a build without OpenMP: workers that a region borrows, and gives back at its end.
#ifndef _OPENMP

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace specgcn {
namespace {

using Body = std::function<void(int, int)>;

// How long a thread spins before it sleeps. That spans the Python between two calls, where waking
// would cost more than a small call takes, and leaves the core to other libraries soon after.
constexpr auto kSpinTime = std::chrono::microseconds(500);
// Spins between offers of the core, in case the thread that we wait for needs it.
constexpr int kSpinsPerYield = 200;

// A thread that runs one rank of one region at a time. It is never stopped or destroyed: a daemon
// thread may still be in a region while the process exits.
class alignas(kCacheLine) Worker {
 public:
  Worker() {
    std::thread([this] { serve(); }).detach();
  }

  void start(const Body& body, int rank, int size) {
    body_ = &body, rank_ = rank, size_ = size;
    set_busy(true);
  }

  void finish() { await_busy(false); }

 private:
  [[noreturn]] void serve() {
    for (;;) {
      await_busy(true);
      (*body_)(rank_, size_);
      set_busy(false);
    }
  }

  // One side stores busy_ and then reads sleepers_, and the other does the reverse, so at least
  // one sees the other's store and no wake-up is lost.
  void set_busy(bool busy) {
    busy_ = busy;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

  void await_busy(bool busy) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int spins = 0; spins < kSpinsPerYield; ++spins, relax())
        if (busy_ == busy) return;
      std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < deadline);
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, [&] { return busy_ == busy; });
    --sleepers_;
  }

  std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  const Body* body_ = nullptr;
  int rank_ = 0, size_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

class Pool {
 public:
  // Up to `count` workers: fewer if the system will start no more threads.
  std::vector<Worker*> borrow(std::size_t count) {
    std::vector<Worker*> workers;
    workers.reserve(count);
    const std::lock_guard lock(mutex_);
    for (; workers.size() < count && !idle_.empty(); idle_.pop_back())
      workers.push_back(idle_.back());
    try {
      while (workers.size() < count) {
        idle_.reserve(++started_);  // so that giving back cannot fail
        workers.push_back(new Worker);
      }
    } catch (const std::exception&) {
      --started_;
    }
    return workers;
  }

  // In reverse, so that the next region gives each worker the same rank, whose rows it has cached.
  void give_back(const std::vector<Worker*>& workers) {
    const std::lock_guard lock(mutex_);
    idle_.insert(idle_.end(), workers.rbegin(), workers.rend());
  }

 private:
  std::mutex mutex_;
  std::vector<Worker*> idle_;
  std::size_t started_ = 0;
};

Pool& pool = *new Pool;
bool forked = (call_after_fork([] { forked = true; }), false);

// joblib, Dask and job schedulers set this to share a machine between processes.
int limit_from_environment() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const int limit = text ? std::atoi(text) : 0;
  return limit > 0 ? limit : INT32_MAX;
}

const int environment_limit = limit_from_environment();

}  // namespace

bool has_openmp() { return false; }

int allowed_threads() { return std::min(environment_limit, usable_cores()); }

bool has_lost_threads() { return forked; }

void run_on_threads(int threads, const Body& body) {
  const std::vector<Worker*> workers = pool.borrow(threads - 1);
  const int size = static_cast<int>(workers.size()) + 1;
  for (int rank = 1; rank < size; ++rank) workers[rank - 1]->start(body, rank, size);
  body(0, size);
  for (Worker* worker : workers) worker->finish();
  pool.give_back(workers);
}

}  // namespace specgcn

#endif
