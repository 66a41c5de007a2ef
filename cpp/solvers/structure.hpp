// Where a triangular factor has entries, and how threads can share the work on it.
#pragma once

#include <vector>

#include "runtime/parallel.hpp"

namespace specgcn {

// Supernodes [begin, end).
struct Run {
  Index begin, end;
};
using Runs = std::vector<Run>;

// The order of elimination, with the fixed nodes last, and the entries. See Triangle.
//
// The supernodes form a tree, in which each adds only to the rows of its ancestors. So branches
// that meet only in the trunk are independent, once each has a copy of the trunk's rows to add to.
// The copies lie after the nodes. Nothing here depends on the threads, and so no result does.
struct Structure {
  Array<Index> order, firsts, rows;
  Array<Offset> row_starts, value_starts;

  Runs trunk{};
  std::vector<Runs> branches{};  // the heaviest first; none if sharing would not pay
  Array<Index> trunk_rows{};
  Array<Index> rows_or_copies{};  // `rows`, as each branch sees them

  Index supernodes() const { return static_cast<Index>(firsts.size() - 1); }
  Offset copies() const { return std::ssize(branches) * std::ssize(trunk_rows); }
  const Array<Index>& own_rows() const { return branches.empty() ? rows : rows_or_copies; }

  // Sets the trunk and the branches.
  void divide();

  // Calls visit(a row of the trunk, a copy of it), always in the same order.
  template <class Visit>
  void each_copy(Visit visit) const {
    Offset copy = std::ssize(order);
    for (std::size_t branch = 0; branch < branches.size(); ++branch)
      for (Offset row : trunk_rows) visit(row, copy++);
  }

  // Calls visit(number) for each branch.
  template <class Visit>
  void each_branch(int threads, Visit visit) const {
    if (branches.empty()) return;
    const int useful = threads_for(static_cast<double>(value_starts.back()), threads);
    parallel_blocks(std::ssize(branches), 1, std::min<int>(useful, branches.size()),
                    [&](Offset number, Offset) { visit(number); });
  }
};

}  // namespace specgcn
