// What the process may use of the machine.
#pragma once

#include <atomic>

#include "runtime/array.hpp"

namespace specgcn {

// What set_num_threads chose for the whole process, or 0.
inline std::atomic<int> chosen_threads{0};

// The threads for a call that asked for `requested`. 0 asks for the chosen count, or without one
// for the least of OMP_NUM_THREADS, the affinity mask and the cgroup quota. A forked child always
// gets 1, since it would wait for threads that it does not have.
int available_threads(int requested);

// The bytes of physical memory, or the cgroup's limit if that is less.
Offset available_memory();

struct CacheSizes {
  Offset own;     // bytes of a core's own cache (L2)
  Offset shared;  // bytes of the last level that one core can count on
};

const CacheSizes& cache_sizes();

}  // namespace specgcn
