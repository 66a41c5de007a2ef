// Orders of the nodes in which neighbours lie close together, so that gathers hit the cache.
#pragma once

#include "sparse/layout.hpp"

namespace specgcn {

// The best of the given order, a breadth-first order (meshes, roads, point clouds) and an order by
// communities (social and web graphs). It depends on the pattern alone.
Array<Index> local_order(const Csr& csr, int threads);

Array<Index> inverse_order(const Array<Index>& order);

}  // namespace specgcn
