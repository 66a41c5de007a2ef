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

}  // namespace specgcn
