// An order of elimination that keeps the factor sparse, and the structure of that factor.
#pragma once

#include <optional>

#include "solvers/factor.hpp"

namespace specgcn {

// What an exact factor takes, or may take.
struct Effort {
  double search = 0;      // entries read to find the order
  double entries = 0;     // of the factor
  double operations = 0;  // multiplications to compute it

  bool within(const Effort& limit) const {
    return search <= limit.search && entries <= limit.entries && operations <= limit.operations;
  }
  // Counts `columns` consecutive columns that have `later` rows below them.
  void add_columns(double columns, double later) {
    const double mean_length = later + (columns - 1) / 2;
    entries += columns * mean_length;
    operations += columns * (mean_length * mean_length + columns * columns / 12) / 2;
  }
};

// The free nodes in their order, and where each group begins that is eliminated together.
struct Groups {
  Array<Index> order, firsts;
};

// `nearby` lists all nodes, with neighbours close together. Nothing if `effort` passes `limit`.
std::optional<Groups> minimum_degree(const System& system, std::span<const Index> nearby,
                                     const Effort& limit, Effort& effort);

struct Analysis : Structure {
  Effort effort;
};

// Null unless the effort is within `limit`. It depends on the pattern and the fixed nodes alone.
std::shared_ptr<Analysis> analyse(const System& system, std::span<const Index> nearby,
                                  const Effort& limit);

// The nodes in breadth-first order, and about how many the widest level has. On a mesh, that
// width cubed is a measure of the operations of an exact factor.
std::pair<Array<Index>, Index> survey(const Csr& csr);

}  // namespace specgcn
