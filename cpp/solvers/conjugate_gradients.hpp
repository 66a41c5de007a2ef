// Conjugate gradients for (a M + b I) X = B, on the rows and columns that are not fixed.
#pragma once

#include <span>

#include "sparse/operator.hpp"

namespace specgcn {

struct System {
  const Operator& op;  // Hermitian, or similar to that through its row divisors, as rw is
  double a, b;
  std::span<const bool> fixed;  // empty: none. X is 0 at fixed rows, and B is ignored there.
};

// Each column's residual ends within `tol` of its right-hand side's norm. Both arrays have `width`
// columns. Throws std::invalid_argument if the system is not positive definite or does not
// converge.
void solve(const System& system, const double* right, double* solution, Offset width, double tol,
           int threads);

}  // namespace specgcn
