// The neighbours that GraphSAGE trains on.
#pragma once

#include "sparse/matrix.hpp"

namespace specgcn {

struct Sample {
  Matrix mean;          // (targets, nodes), with rows that sum to 1 or are empty
  Array<Offset> nodes;  // the targets, then their other sampled neighbours
};

// At most `fanout` distinct neighbours of each of the distinct `targets`, uniformly. A node's draw
// depends on the seed and the node alone, and the cost on nothing but the sample's size.
Sample sample_neighbours(const Matrix& adjacency, std::span<const Offset> targets, Offset fanout,
                         std::uint64_t seed);

}  // namespace specgcn
