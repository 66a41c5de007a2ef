// Storage for large arrays: aligned, uninitialised, and on huge pages where the system has them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace specgcn {

using Index = std::int32_t;   // a node
using Offset = std::int64_t;  // an entry, or an element of a signal

inline constexpr std::size_t kCacheLine = 64;

// Throws std::bad_alloc. The block starts on a cache line.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* block) noexcept;

// While this is on, the calling thread keeps the blocks that it frees and hands them out again. A
// training step frees all that it made, and malloc would return the pages and fault them back in.
// Calls nest; the last `false` releases the blocks.
void recycle_blocks(bool on);
bool recycling_blocks();

template <class T>
struct ArrayAllocator {
  using value_type = T;

  ArrayAllocator() = default;
  template <class U>
  ArrayAllocator(const ArrayAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* block, std::size_t) noexcept { free_aligned(block); }

  // No zeroing: the thread that fills a page should be the one that faults it in.
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const ArrayAllocator&) const = default;
};

// Array<T>(n) is uninitialised; Array<T>(n, value) is filled.
template <class T>
using Array = std::vector<T, ArrayAllocator<T>>;

template <class T>
const T* data_or_null(const Array<T>& array) {
  return array.empty() ? nullptr : array.data();
}

constexpr Offset ceil_div(Offset count, Offset unit) { return (count + unit - 1) / unit; }
constexpr Offset round_up(Offset count, Offset unit) { return ceil_div(count, unit) * unit; }

}  // namespace specgcn
