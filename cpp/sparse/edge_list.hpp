// From edges, in any order and with repeats, to a pattern. Every way into the core ends here.
#pragma once

#include <string>

#include "sparse/matrix.hpp"

namespace specgcn {

// Whether repeated edges share an entry. A pattern that keeps them, in their order, serves products
// and layers, but is no graph's.
enum class Repeats { kMerged, kKept };

// A pattern, and the entry of each edge.
using EdgePattern = std::pair<Matrix, Array<Offset>>;

[[noreturn, gnu::noinline]] inline void refuse_end(Offset node, Offset edge, Index nodes) {
  throw std::out_of_range("edge " + std::to_string(edge) + " of edge_index has the node " +
                          std::to_string(node) + ", but there are " + std::to_string(nodes) +
                          " nodes");
}

// Callers use the returned copy, which another thread cannot change after the check.
inline Index checked_end(Offset node, Offset edge, Index nodes) {
  if (node < 0 || node >= nodes) refuse_end(node, edge, nodes);
  return static_cast<Index>(node);
}

// Moves a row's columns to its front, ascending, and returns their count. ranks[i] becomes the
// place there of the column that was listed i-th. `keys` is work space.
inline Offset sort_row(std::span<Index> columns, Repeats repeats, Offset* ranks,
                       Array<std::uint64_t>& keys) {
  if (columns.size() > UINT32_MAX) throw std::length_error("a row lists more than 2**32 - 1 edges");
  keys.resize(columns.size());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = std::uint64_t(columns[i]) << 32 | i;
  if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);
  Offset last = -1;
  for (const std::uint64_t key : keys) {
    const Index column = static_cast<Index>(key >> 32);
    last += repeats == Repeats::kKept || last < 0 || column != columns[last];
    columns[last] = column;
    ranks[key & UINT32_MAX] = last;
  }
  return last + 1;
}

// For edges that are grouped by row, as in a CSR matrix whose columns are in range but unsorted.
inline EdgePattern pattern_of_rows(Csr listed, int threads, Repeats repeats = Repeats::kMerged) {
  Csr csr{listed.rows, listed.columns, Array<Offset>(listed.indptr.size(), 0), {}};
  Array<Offset> entries(listed.entries());
  parallel_row_blocks(csr.rows, listed.entries(), threads, [&](Offset begin, Offset end) {
    Array<std::uint64_t> keys;
    for (Offset row = begin; row < end; ++row) {
      const Offset first = listed.indptr[row];
      const std::span columns(listed.indices.data() + first, listed.length(row));
      csr.indptr[row + 1] = sort_row(columns, repeats, entries.data() + first, keys);
    }
  });
  std::partial_sum(csr.indptr.begin(), csr.indptr.end(), csr.indptr.begin());
  csr.indices = Array<Index>(csr.entries());
  parallel_rows(csr.rows, listed.entries(), threads, [&](Offset row) {
    std::copy_n(listed.neighbours(row).data(), csr.length(row),
                csr.indices.data() + csr.indptr[row]);
    for (Offset at = listed.indptr[row]; at < listed.indptr[row + 1]; ++at)
      entries[at] += csr.indptr[row];
  });
  return {unweighted(std::move(csr)), std::move(entries)};
}

// Throws std::out_of_range for an end outside the shape.
template <class I>
EdgePattern pattern_of_edges(Index rows, Index columns, std::span<const I> edge_rows,
                             std::span<const I> edge_columns, int threads, Repeats repeats) {
  if (std::min(rows, columns) < 0 || edge_rows.size() != edge_columns.size())
    throw std::invalid_argument("the edges' ends do not fit together");
  // A counting sort by row. places[edge] holds the edge's row, then its place in `listed`, and at
  // last its entry in the result.
  const Offset count = std::ssize(edge_rows);
  Csr listed{rows, columns, Array<Offset>(rows + Offset{1}, 0), Array<Index>(count)};
  Array<Offset> places(count);
  Offset* cursors = listed.indptr.data() + 1;
  for (Offset edge = 0; edge < count; ++edge) {
    places[edge] = checked_end(edge_rows[edge], edge, rows);
    ++cursors[places[edge]];
  }
  std::exclusive_scan(cursors, cursors + rows, cursors, Offset{0});
  for (Offset& place : places) place = cursors[place]++;
  parallel_rows(count, 0, threads, [&](Offset edge) {
    listed.indices[places[edge]] = checked_end(edge_columns[edge], edge, columns);
  });
  auto [matrix, entries] = pattern_of_rows(std::move(listed), threads, repeats);
  const Offset* entry_at = entries.data();
  parallel_rows(count, 0, threads, [&](Offset edge) { places[edge] = entry_at[places[edge]]; });
  return {std::move(matrix), std::move(places)};
}

}  // namespace specgcn
