#include "runtime/machine.hpp"

#include <algorithm>

#include "runtime/cgroup.hpp"
#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace specgcn {
namespace {

CacheSizes read_cache_sizes() {
  Offset own = own_cache_size();
  if (own == 0) own = Offset{1} << 20;
  // The last level is shared with cores and tenants that we cannot see, so its reported size says
  // little. A small multiple of L2 is what a core gets on current processors.
  return {own, std::max(4 * own, Offset{10} << 20)};
}

}  // namespace

int available_threads(int requested) {
  if (has_lost_threads()) return 1;
  if (const int count = requested > 0 ? requested : chosen_threads.load()) return count;
  static const int quota = static_cast<int>(cgroup_limits().cores);
  return std::min(allowed_threads(), quota);
}

Offset available_memory() {
  static const Offset limit = cgroup_limits().bytes;
  return std::min(limit, physical_memory());
}

const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes();
  return sizes;
}

}  // namespace specgcn
