#include "sparse/edge_list.hpp"

#include <stdexcept>
#include <string>

namespace specgcn {
namespace {

// A checked copy, which the caller's threads cannot change under us.
Array<Index> checked(std::span<const Offset> ends, Index nodes) {
  Array<Index> copy(ends.size());
  for (std::size_t edge = 0; edge < ends.size(); ++edge) {
    const Offset node = ends[edge];
    if (node < 0 || node >= nodes)
      throw std::out_of_range("edge " + std::to_string(edge) + " of edge_index has the node " +
                              std::to_string(node) + ", but there are " + std::to_string(nodes) +
                              " nodes");
    copy[edge] = static_cast<Index>(node);
  }
  return copy;
}

// A stable counting sort of the edges edge_at(0), edge_at(1), ... by their keys.
template <class EdgeAt>
Array<Offset> sorted_by(const Array<Index>& keys, Index count, EdgeAt edge_at) {
  Array<Offset> starts(count, 0), order(keys.size());
  for (Index key : keys) ++starts[key];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Offset{0});
  for (Offset i = 0; i < std::ssize(keys); ++i) order[starts[keys[edge_at(i)]]++] = edge_at(i);
  return order;
}

}  // namespace

EdgePattern pattern_of_edges(Index rows, Index columns, std::span<const Offset> edge_rows,
                             std::span<const Offset> edge_columns) {
  if (std::min(rows, columns) < 0 || edge_rows.size() != edge_columns.size())
    throw std::invalid_argument("the edges' ends do not fit together");
  const Array<Index> row_of = checked(edge_rows, rows), column_of = checked(edge_columns, columns);
  const Array<Offset> by_column = sorted_by(column_of, columns, std::identity());
  const Array<Offset> order = sorted_by(row_of, rows, [&](Offset i) { return by_column[i]; });

  Csr csr{rows, columns, Array<Offset>(rows + Offset{1}, 0), Array<Index>(order.size())};
  Array<Offset> slots(order.size());
  Offset slot = -1;
  for (Index row = -1, column = -1; Offset edge : order) {
    const bool is_new = row != row_of[edge] || column != column_of[edge];
    row = row_of[edge], column = column_of[edge];
    csr.indptr[row + 1] += is_new;
    csr.indices[slots[edge] = slot += is_new] = column;
  }
  csr.indices.resize(slot + 1);
  std::partial_sum(csr.indptr.begin(), csr.indptr.end(), csr.indptr.begin());
  return {{std::make_shared<Pattern>(std::move(csr)), Values::kNone, {}}, std::move(slots)};
}

Matrix count_links(Index nodes, std::span<const Offset> edge_rows,
                   std::span<const Offset> edge_columns) {
  auto [matrix, slots] = pattern_of_edges(nodes, nodes, edge_rows, edge_columns);
  if (matrix.pattern->entries() < std::ssize(slots)) {
    matrix.kind = Values::kReal;
    matrix.data.assign(matrix.pattern->entries(), 0);
    for (Offset slot : slots) ++matrix.data[slot];
  }
  return matrix.pattern->diagonal_entries(1) > 0 ? without_diagonal(matrix) : std::move(matrix);
}

}  // namespace specgcn
