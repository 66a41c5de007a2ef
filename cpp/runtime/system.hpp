// The questions that each operating system answers in its own way.
#pragma once

#include <chrono>
#include <optional>

#include "runtime/array.hpp"

namespace specgcn {

// The cores that this process may run on.
int usable_cores();

// The cores less the threads that want one. They may be cores that we cannot use. Only Linux counts
// those threads, so elsewhere every core is spare.
int spare_cores();

// How long the calling thread has run. Windows counts that in ticks of 16 ms, too coarse to use.
std::optional<std::chrono::nanoseconds> thread_running_time();

Offset physical_memory();

// The bytes of a core's L2 cache, or 0 if the system does not say.
Offset own_cache_size();

// Has every forked child call `handler`. Windows has no fork.
void call_after_fork(void (*handler)());

// Tells the processor that this thread is spinning.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace specgcn
