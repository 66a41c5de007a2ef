// Orders of the nodes in which neighbours lie close together, so that gathers hit the cache.
#pragma once

#include "sparse/traversal.hpp"

namespace specgcn {

// The given order or a breadth-first one, whichever a simulated cache prefers. It depends on the
// pattern alone. If there are ghosts, the rows that read them come first.
Array<Index> local_order(const Csr& csr);

}  // namespace specgcn
