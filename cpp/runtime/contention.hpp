// Notices when our threads are not getting their cores, and has later work use fewer for a while.
//
// A thread that the system has set aside for some milliseconds holds up all that wait for it. On a
// busy server or in a pool of processes, that makes two threads several times slower than one.
#pragma once

#include <chrono>

namespace specgcn {

using Clock = std::chrono::steady_clock;

// The most threads that should wait for each other now. Without contention it is INT_MAX.
int uncontended_threads();

// Each thread of a team of `size` calls the first as it starts, and the second before it waits.
void start_watching(Clock::time_point asked_to_start, int size);
void look_for_stall(int size);

}  // namespace specgcn
