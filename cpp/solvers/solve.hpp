// Solves a System for many signals, with a given method, to a bound on the error at the nodes.
#pragma once

#include "solvers/method.hpp"

namespace specgcn {

struct Signals {
  // If true, `given` is the data y, with rows for ghosts too, and `tol` is relative to their
  // spread. Data at nodes without a tie are ignored. If false, `given` is the sources, and `tol` is
  // relative to the answer.
  bool are_data;
  const double* given;
  double* solution;
  Offset width;
  double tol;
};

// False if the method could not keep `tol`.
bool solve(const Method& method, Allowance allowance, const Signals& signals, int threads,
           Halo* halo);

}  // namespace specgcn
