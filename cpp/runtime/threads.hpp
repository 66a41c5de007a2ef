// Where a parallel region gets its threads: from OpenMP, or without it from a pool of our own.
//
// OpenMP is used where the compiler has it, since torch then shares the threads and threadpoolctl
// can limit them. On macOS and Windows a second OpenMP runtime beside torch's aborts the process.
#pragma once

#include <functional>

namespace specgcn {

bool has_openmp();

// The most threads that the environment allows, as OMP_NUM_THREADS and the affinity mask say.
int allowed_threads();

// Whether this is a forked child that may have inherited a record of threads that it does not have.
bool has_lost_threads();

// Calls body(rank, size) on up to `threads` threads, the calling one as rank 0, and waits for all.
// `body` must not throw.
void run_on_threads(int threads, const std::function<void(int rank, int size)>& body);

}  // namespace specgcn
