// Which nodes can reach which.
#pragma once

#include "sparse/matrix.hpp"

namespace specgcn {

// For each node, the first node of its connected component, whatever the edges' directions.
// This is union-find, in which every node points to an earlier one.
inline Array<Index> components(const Csr& csr, bool symmetric) {
  if (!symmetric && csr.rows != csr.columns)
    throw std::invalid_argument("the matrix is not square");
  Array<Index> parent(csr.rows);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Index node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  for (Index node = 0; node < csr.rows; ++node) {
    if (node % 4096 == 0) poll_interrupt();
    Index own = symmetric ? node : root(node);
    for (Index neighbour : csr.neighbours(node)) {
      if (symmetric && neighbour >= node) break;
      const Index other = root(neighbour);
      parent[std::max(own, other)] = std::min(own, other);
      own = std::min(own, other);
    }
  }
  for (Index& first : parent) first = parent[first];
  return parent;
}

// The rows that `rows` reach in at most `hops` steps along the entries, in ascending order.
inline Array<Offset> within_reach(const Csr& csr, std::span<const Offset> rows, Offset hops) {
  check_rows(csr, rows);
  if (csr.rows != csr.columns) throw std::invalid_argument("the matrix is not square");
  std::vector<unsigned char> seen(csr.rows, 0);
  Array<Offset> queue;
  const auto visit = [&](Offset node) {
    if (!std::exchange(seen[node], 1)) queue.push_back(node);
  };
  std::ranges::for_each(rows, visit);
  for (std::size_t head = 0; hops-- > 0 && head < queue.size();)
    for (const std::size_t end = queue.size(); head < end; ++head, poll_interrupt())
      std::ranges::for_each(csr.neighbours(queue[head]), visit);
  queue.clear();
  for (Offset node = 0; node < csr.rows; ++node)
    if (seen[node]) queue.push_back(node);
  return queue;
}

}  // namespace specgcn
