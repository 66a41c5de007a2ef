// From edges, in any order and with repeats, to a pattern. Every way into the core ends here.
#pragma once

#include "sparse/matrix.hpp"

namespace specgcn {

struct EdgePattern {
  Matrix matrix;
  Array<Offset> entry_of_edge;  // repeated edges share one
};

// For edges that are grouped by row, as in a CSR matrix whose columns are in range but unsorted.
EdgePattern pattern_of_rows(Csr listed, int threads);

// Throws std::out_of_range for an end outside the shape.
template <class I>
EdgePattern pattern_of_edges(Index rows, Index columns, std::span<const I> edge_rows,
                             std::span<const I> edge_columns, int threads);

// The matrix that counts the edges between different nodes.
Matrix count_links(EdgePattern edges, int threads);

}  // namespace specgcn
