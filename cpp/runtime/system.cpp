#include "runtime/system.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <thread>

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>
#endif

namespace specgcn {

int usable_cores() {
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#elif defined(_WIN32)
  // The mask is 0 for a process that spans several groups of 64 cores.
  if (DWORD_PTR mask, all; GetProcessAffinityMask(GetCurrentProcess(), &mask, &all) && mask != 0)
    return std::popcount(mask);
#endif
  static const int cores = std::max(1u, std::thread::hardware_concurrency());
  return cores;
}

int spare_cores() {
#ifdef __linux__
  double load;
  int runnable = 0;
  std::ifstream("/proc/loadavg") >> load >> load >> load >> runnable;
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) - runnable;
#else
  return usable_cores();
#endif
}

Offset own_cache_size() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  return std::max<Offset>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0);
#else
  return 0;
#endif
}

#ifdef _WIN32

std::optional<std::chrono::nanoseconds> thread_running_time() { return std::nullopt; }

Offset physical_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return static_cast<Offset>(status.ullTotalPhys);
}

void call_after_fork(void (*)()) {}

#else

std::optional<std::chrono::nanoseconds> thread_running_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Offset physical_memory() { return Offset{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGE_SIZE); }

void call_after_fork(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

#endif

}  // namespace specgcn
