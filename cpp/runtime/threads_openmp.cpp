// The threads of a build with OpenMP.
#ifdef _OPENMP

#include <omp.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#endif

#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace specgcn {
namespace {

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

bool forked = (call_after_fork([] { forked = true; }), forked_before_loading());

}  // namespace

bool has_openmp() { return true; }

int allowed_threads() { return std::min(omp_get_max_threads(), omp_get_num_procs()); }

bool has_lost_threads() { return forked; }

void run_on_threads(int threads, const std::function<void(int, int)>& body) {
#pragma omp parallel num_threads(threads)
  body(omp_get_thread_num(), omp_get_num_threads());
}

}  // namespace specgcn

#endif
