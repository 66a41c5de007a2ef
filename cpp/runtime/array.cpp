#include "runtime/array.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <bit>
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

// malloc recycles small blocks well by itself. Very large ones come in huge pages, and keeping them
// would add more to the peak than it saves.
bool is_recycled(std::size_t bytes) { return bytes >= 16384 && bytes <= std::size_t{64} << 20; }

// Stands just before each block.
struct Header {
  void* raw;
  std::size_t bytes;
};

Header& header_of(void* block) { return static_cast<Header*>(block)[-1]; }

thread_local int recycling = 0;
thread_local std::vector<void*> spare_blocks;

// The most recently freed block that is large enough and wastes at most a quarter.
void* take_spare(std::size_t bytes) {
  for (auto at = spare_blocks.end(); at != spare_blocks.begin();) {
    void* block = *--at;
    if (header_of(block).bytes - bytes <= bytes / 4) return spare_blocks.erase(at), block;
  }
  return nullptr;
}

}  // namespace

// Plain malloc, aligned by hand, because glibc reuses such a block for the next request of the same
// size, whereas posix_memalign splits it and has to fault fresh pages in on every call.
void* allocate_aligned(std::size_t bytes) {
  if (is_recycled(bytes) && recycling) {
    if (void* block = take_spare(bytes)) return block;
    bytes = round_up(bytes, std::bit_floor(bytes) / 8);  // so that sizes that vary still repeat
  }
  void* raw = std::malloc(bytes + sizeof(Header) + kCacheLine);
  if (!raw) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(raw);
  if (bytes >= kHugeBlock) advise_huge_pages(address, bytes);
  void* block = static_cast<char*>(raw) + sizeof(Header) + -(address + sizeof(Header)) % kCacheLine;
  header_of(block) = {raw, bytes};
  return block;
}

void free_aligned(void* block) noexcept {
  if (is_recycled(header_of(block).bytes) && recycling &&
      spare_blocks.size() < spare_blocks.capacity())
    spare_blocks.push_back(block);
  else
    std::free(header_of(block).raw);
}

void recycle_blocks(bool on) {
  constexpr std::size_t kMostSpareBlocks = 1024;
  if (on) spare_blocks.reserve(kMostSpareBlocks);
  recycling += on ? 1 : -1;
  for (; recycling == 0 && !spare_blocks.empty(); spare_blocks.pop_back())
    std::free(header_of(spare_blocks.back()).raw);
}

bool recycling_blocks() { return recycling > 0; }

}  // namespace specgcn
