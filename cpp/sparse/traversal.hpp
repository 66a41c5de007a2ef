// How the kernels walk a pattern: in which order of rows, in which chunks, stored how.
//
// A traversal never changes the order of the entries within a row, so it never changes a result.
#pragma once

#include <span>
#include <vector>

#include "runtime/array.hpp"
#include "runtime/parallel.hpp"
#include "simd/kernels.hpp"

namespace specgcn {

// What finishing a row costs, in entries.
inline constexpr Offset kRowCost = 3;

// The index arrays of a CSR matrix, with sorted and valid columns in each row. They are distinct,
// unless an edge list keeps its Repeats.
struct Csr {
  Index rows = 0, columns = 0;
  Array<Offset> indptr;
  Array<Index> indices;

  Offset entries() const { return indptr.back(); }
  double product_work() const { return static_cast<double>(entries() + kRowCost * rows); }
  Offset length(Offset row) const { return indptr[row + 1] - indptr[row]; }
  std::span<const Index> neighbours(Offset row) const {
    return {indices.data() + indptr[row], static_cast<std::size_t>(length(row))};
  }
  bool reads_ghosts(Offset row) const {
    return length(row) > 0 && indices[indptr[row + 1] - 1] >= rows;
  }
};

// The chunks that a chunk reads or is read by lie in [first, last]. Both ends only ever rise from
// one chunk to the next.
struct Reach {
  Index first, last;
};

// The rows in an order that spares the cache; see ordering.hpp.
struct LocalOrder {
  Array<Index> rows;
  bool is_far_better = false;  // than the given one
};

enum class Layout {
  kPlain,  // the Csr as it is
  // These leave the signals where they are, and only visit the rows in another order.
  kSorted,  // by length, within each chunk
  kLocal,   // the same after the plan's order
  // These renumber the nodes, so signals must be moved into their order.
  kGivenPlan,  // sorted by length, with padded slices
  kQuickPlan,  // the same after a quick order
  kPlan,       // or after a thorough one
};
inline constexpr int kLayouts = 6;

struct Traversal {
  Layout layout = Layout::kPlain;
  std::vector<Chunk> chunks;
  std::vector<Reach> reach;  // empty for a rectangular pattern
  std::vector<Offset> cost;  // of all chunks before each one, and then of all
  double mean_reach = 0;     // rows by which one step must lead the next

  Index boundary = 0;  // the leading chunks, which alone read ghosts; see Halo

  // Empty in a plain traversal, which uses the arrays of its Csr. In the others, row i is row
  // order[i] of the Csr. A plan's slices are padded with the index `columns`, a signal row that
  // must hold zeros.
  Array<Index> order;
  Array<Offset> offsets;
  Array<Index> indices;
  Array<std::uint8_t> consecutive;  // by group; see RowStep
  Array<Index> firsts;

  bool planned() const { return !order.empty(); }
  bool renumbers() const { return layout >= Layout::kGivenPlan; }
  Offset source_row(Offset row) const { return planned() ? order[row] : row; }
  // The node that a row of a signal belongs to.
  Offset node_at(Offset row) const { return renumbers() ? order[row] : row; }
  Offset stored(const Csr& csr) const { return planned() ? offsets.back() : csr.entries(); }
};

Traversal plain_traversal(const Csr& csr, int threads);

// Takes the rows in `order`, sorts each chunk's by length and slices them. Unless it is only
// sorted, the pattern must be square, but for columns of ghosts, which keep their numbers.
Traversal planned_traversal(const Csr& csr, Layout layout, Array<Index> order, int threads);

// The first chunk of a thread's share.
inline Index share_begin(const Traversal& traversal, int rank, int size) {
  const Offset cost = traversal.cost.back() * rank / size;
  return static_cast<Index>(std::ranges::lower_bound(traversal.cost, cost) -
                            traversal.cost.begin());
}

// The threads for an iteration that passes over `width` columns again and again.
inline int threads_to_iterate(const Traversal& traversal, Offset width, int requested) {
  // A thread must also repay the rows that it fetches from the others, so it needs this many times
  // the work that wakes it.
  constexpr double kSharingCost = 3;
  return threads_for(traversal.cost.back() * (1 + width / 4.0) / kSharingCost, requested);
}

// Calls visit(number) for every chunk, each thread on its own share.
template <class Visit>
void for_each_share(const Traversal& traversal, int threads, Visit visit) {
  parallel(threads, [&](Team& team) {
    const Index end = share_begin(traversal, team.rank() + 1, team.size());
    for (Index i = share_begin(traversal, team.rank(), team.size()); i < end; ++i, team.poll())
      visit(i);
  });
}

// Calls entry(place, source row, source entry) or padding(place) for each place in the arrays.
template <class Entry, class Padding>
void for_each_place(const Csr& csr, const Traversal& traversal, int threads, Entry entry,
                    Padding padding) {
  const Offset* offsets = traversal.planned() ? traversal.offsets.data() : csr.indptr.data();
  parallel_rows(std::ssize(traversal.chunks), csr.entries(), threads, [&](Offset number) {
    const Chunk& chunk = traversal.chunks[number];
    const Offset* group = offsets + chunk.first_group;
    const auto visit_row = [&](Offset row, Offset place, Offset stride) {
      const Offset source = traversal.source_row(row), end = csr.indptr[source + 1];
      for (Offset at = csr.indptr[source]; at < end; ++at, place += stride)
        entry(place, source, at);
      for (; place < group[1]; place += stride) padding(place);
    };
    for (Offset row = chunk.begin; row < chunk.sliced; ++row, ++group) visit_row(row, *group, 1);
    for (Offset row = chunk.sliced; row < chunk.end; row += kSliceRows, ++group)
      for (int i = 0; i < kSliceRows; ++i) visit_row(row + i, *group + i, kSliceRows);
  });
}

}  // namespace specgcn
