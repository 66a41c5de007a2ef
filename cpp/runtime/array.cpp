#include "runtime/array.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace specgcn {
namespace {

// From this size on a block asks for huge pages, which fault in several times faster and spare the
// TLB during gathers. Smaller blocks hold no whole huge page to speak of.
constexpr std::size_t kHugeBlock = std::size_t{4} << 20;

void advise_huge_pages([[maybe_unused]] std::uintptr_t start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t kPage = 4096;
  const std::uintptr_t skipped = kPage - start % kPage;
  madvise(reinterpret_cast<void*>(start + skipped), bytes - skipped, MADV_HUGEPAGE);
#endif
}

}  // namespace

// Plain malloc, aligned by hand, because glibc reuses such a block for the next request of the same
// size, whereas posix_memalign splits it and has to fault fresh pages in on every call.
void* allocate_aligned(std::size_t bytes) {
  char* raw = static_cast<char*>(std::malloc(bytes + kCacheLine));
  if (!raw) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(raw);
  if (bytes >= kHugeBlock) advise_huge_pages(address, bytes);
  const auto shift = static_cast<char>(kCacheLine - address % kCacheLine);
  raw[shift - 1] = shift;
  return raw + shift;
}

void free_aligned(void* block) noexcept {
  char* start = static_cast<char*>(block);
  std::free(start - start[-1]);
}

}  // namespace specgcn
