// What the runner needs in order to be one of several that share a matrix by rows.
//
// Such a runner's matrix is wider than tall. Its extra columns are ghosts: rows of the signal that
// others own. The rows that read ghosts must be the ones that others read, as symmetry ensures.
#pragma once

#include <span>

#include "runtime/array.hpp"

namespace specgcn {

// Only the calling thread uses it.
class Halo {
 public:
  virtual ~Halo() = default;

  // The number of this runner's first row in the whole matrix.
  virtual Offset first_row() = 0;
  // Waits for all runners and returns the least of their panel widths. It throws if one has failed,
  // so whatever can fail belongs before it.
  virtual Offset ready(Offset panel) = 0;
  // Replaces the first `summed` values by their sums over all runners, and the rest by their
  // maxima.
  virtual void combine(std::span<double> values, Offset summed) = 0;
  double sum(double value) { return combine({&value, 1}, 1), value; }

  // Begins to fill in the first `count` columns of the ghosts' rows, which follow the others.
  virtual void start(float* signal, Offset stride, Offset count) = 0;
  virtual void start(double* signal, Offset stride, Offset count) = 0;
  virtual void finish() = 0;
};

}  // namespace specgcn
