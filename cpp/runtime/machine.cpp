#include "runtime/machine.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

#include "runtime/cgroup.hpp"

namespace specgcn {
namespace {

#ifdef _OPENMP
// Whether this process may have inherited OpenMP's record of threads that it does not have: it was
// forked and has not called exec, and another library, such as torch, loaded OpenMP before us.
bool forked_before_loading() {
#ifdef __linux__
  // The flags are the seventh field after the name, which is in brackets and may hold anything.
  constexpr unsigned long kForkedWithoutExec = 0x40;
  std::string status, skipped;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  unsigned long flags = 0;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  if (!(fields >> flags) || !(flags & kForkedWithoutExec)) return false;

  // Libraries are listed in the order of their loading, and ours before those that it brought.
  Dl_info ours, openmp;
  if (!dladdr(reinterpret_cast<void*>(forked_before_loading), &ours) ||
      !dladdr(reinterpret_cast<void*>(omp_get_max_threads), &openmp))
    return true;
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &names);
  return std::ranges::find(names, openmp.dli_fname) < std::ranges::find(names, ours.dli_fname);
#else
  return false;
#endif
}

bool forked = forked_before_loading();
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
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
  if (const int count = requested > 0 ? requested : chosen_threads.load()) return count;
  static const int quota = static_cast<int>(cgroup_limits().cores);
  return std::min({omp_get_max_threads(), omp_get_num_procs(), quota});
#else
  return 1;
#endif
}

Offset available_memory() {
  static const Offset limit = cgroup_limits().bytes;
  return std::min(limit, Offset{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGE_SIZE));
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
