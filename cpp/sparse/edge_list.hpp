// From a list of edges, in any order and with repeats, to a pattern.
#pragma once

#include "sparse/matrix.hpp"

namespace specgcn {

struct EdgePattern {
  Matrix matrix;
  Array<Offset> slots;  // the entry of each edge
};

// Throws std::out_of_range for an end outside the shape.
EdgePattern pattern_of_edges(Index rows, Index columns, std::span<const Offset> edge_rows,
                             std::span<const Offset> edge_columns);

// The square matrix that counts the edges between different nodes.
Matrix count_links(Index nodes, std::span<const Offset> edge_rows,
                   std::span<const Offset> edge_columns);

}  // namespace specgcn
