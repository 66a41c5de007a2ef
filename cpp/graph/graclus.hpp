// One level of Graclus's coarsening (Dhillon, Guan and Kulis, 2007). By rising degree, each free
// node i pairs up with the free neighbour j that has the largest a_ij (1 / d_i + 1 / d_j).
#pragma once

#include "sparse/matrix.hpp"

namespace specgcn {

// Returns the cluster of each node.
inline Array<Offset> pair_nodes(const Matrix& adjacency, int threads) {
  const Csr& csr = *adjacency.pattern;
  const Array<double> degrees = row_sums(adjacency, threads);
  Array<Index> order(csr.rows), partner(csr.rows, -1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index node) { return degrees[node]; });
  for (Index node : order) {
    poll_interrupt();
    if (partner[node] >= 0) continue;
    Index choice = partner[node] = node;
    double best = 0;
    for (Offset at = csr.indptr[node]; at < csr.indptr[node + 1]; ++at) {
      const Index other = csr.indices[at];
      const double weight = adjacency.magnitude(at),
                   gain = weight / degrees[node] + weight / degrees[other];
      if (partner[other] < 0 && gain > best) best = gain, choice = other;
    }
    partner[node] = choice;
    partner[choice] = node;
  }
  Array<Offset> clusters(csr.rows);
  for (Index node = 0, next = 0; node < csr.rows; ++node)
    clusters[node] = partner[node] < node ? clusters[partner[node]] : next++;
  return clusters;
}

}  // namespace specgcn
