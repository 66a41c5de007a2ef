// Parts and summaries of a graph that models train on.
#pragma once

#include <cstdint>

#include "sparse/matrix.hpp"

namespace specgcn {

// The rows that `rows` reach in at most `hops` steps along the entries, in ascending order.
Array<Offset> within_reach(const Csr& csr, std::span<const Offset> rows, Offset hops);

// A pattern made of another's entries, and where each of them came from.
struct Rearranged {
  Matrix matrix;
  Array<Index> sources;
};

Rearranged take_rows(const Csr& csr, std::span<const Offset> rows);
Rearranged transposed_pattern(const Csr& csr);

struct Sample {
  Matrix mean;          // (targets, nodes), with rows that sum to 1 or are empty
  Array<Offset> nodes;  // the targets, then their other sampled neighbours
};

// At most `fanout` distinct neighbours of each of the distinct `targets`, uniformly. A node's draw
// depends on the seed and the node alone, and the cost on nothing but the sample's size.
Sample sample_neighbours(const Matrix& adjacency, std::span<const Offset> targets, Offset fanout,
                         std::uint64_t seed);

// Graclus: the cluster of each node, after pairing it with the free neighbour that has the largest
// a_ij (1 / d_i + 1 / d_j). Nodes choose in order of rising degree.
Array<Offset> pair_nodes(const Matrix& adjacency, int threads);

}  // namespace specgcn
