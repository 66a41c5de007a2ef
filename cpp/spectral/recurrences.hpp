// The polynomial recurrences, each as a table of steps.
#pragma once

#include <span>

#include "spectral/table.hpp"

namespace specgcn {

// P_0 = I and P_k = growth(k) S P_k-1 - memory P_k-2, where S = scale M + shift I and P_-1 = 0.
struct Recurrence {
  double scale, shift, later_growth, memory;

  double growth(int k) const { return k == 1 ? 1 : later_growth; }

  // T_1 = S and T_k = 2 S T_k-1 - T_k-2, with S mapping [low, high] onto [-1, 1]. If the interval
  // is one point, S = -I.
  static Recurrence chebyshev(double low, double high) {
    const double scale = high != low ? 2 / (high - low) : 0;
    return {scale, -1 - scale * low, 2, 1};
  }

  // P_k = M^k.
  static Recurrence monomial() { return {1, 0, 1, 0}; }
};

// Output j is P_k x for k = degrees[j].
Table basis_table(const Recurrence& recurrence, std::span<const int> degrees);

// Output j is the sum over k of c[j, k] P_k x. `coefficients` is c, with `filters` rows.
Table filter_table(const Recurrence& recurrence, std::span<const double> coefficients, int filters);

// The adjoint of a bank: one output, the sum over j and k of c[j, k] P_k x_j. c has `inputs` rows.
Table sum_table(const Recurrence& recurrence, std::span<const double> coefficients, int inputs);

}  // namespace specgcn
