#include "runtime/machine.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace specgcn {
namespace {

#ifdef _OPENMP
bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

// Cores granted in one cgroup folder, of version 2 or 1. "max" and -1 mean no limit.
int quota_in(const std::string& folder) {
  Offset quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup" + folder + "/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu" + folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(ceil_div(quota, period)) : INT_MAX;
}

// A limit on any ancestor of the process's own group binds it too.
int cgroup_quota() {
  int cores = quota_in("");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool governs_cpu = line.starts_with("0::") || line.find(":cpu:") != line.npos ||
                             line.find(":cpu,") != line.npos;
    if (!governs_cpu) continue;
    for (auto end = line.size(), root = line.find('/'); root < end; end = line.rfind('/', end - 1))
      cores = std::min(cores, quota_in(line.substr(root, end - root)));
  }
  return cores;
}
#endif

CacheSizes read_cache_sizes() {
  Offset own = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
  own = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
  if (own <= 0) own = Offset{1} << 20;
  // The last level is shared with cores and tenants that we cannot see, so its reported size says
  // little. A small multiple of L2 is what a core gets on current processors.
  return {own, std::max(4 * own, Offset{10} << 20)};
}

}  // namespace

int available_threads([[maybe_unused]] int requested) {
#ifdef _OPENMP
  if (forked) return 1;
  if (requested > 0) return requested;
  static const int quota = cgroup_quota();
  return std::min({omp_get_max_threads(), omp_get_num_procs(), quota});
#else
  return 1;
#endif
}

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes();
  return sizes;
}

}  // namespace specgcn
