// The polynomial recurrences, each as a table of steps. For a matrix M, the polynomials P_k are
//   Chebyshev's:  T_0 = I,  T_1 = S,  T_k = 2 S T_k-1 - T_k-2,  where S = scale M + shift I
//   or monomials: P_0 = I,  P_k = M P_k-1.
#pragma once

#include <span>

#include "spectral/table.hpp"

namespace specgcn {

// P_k = of_last(k) S P_k-1 + of_before_last() P_k-2, where P_-1 = 0.
struct Recurrence {
  double scale, shift;
  bool is_chebyshev;

  double of_last(int k) const { return is_chebyshev && k > 1 ? 2 : 1; }
  double of_before_last() const { return is_chebyshev ? -1 : 0; }

  // S maps [low, high] onto [-1, 1]. If the interval is one point, S = -I.
  static Recurrence chebyshev(double low, double high) {
    const double scale = high != low ? 2 / (high - low) : 0;
    return {scale, -1 - scale * low, true};
  }
  static Recurrence monomial() { return {1, 0, false}; }
};

// Output j is P_k x for k = degrees[j].
Table basis_table(const Recurrence& recurrence, std::span<const int> degrees);

// Output j is the sum over k of c[j, k] P_k x. `coefficients` is c, with `filters` rows.
Table filter_table(const Recurrence& recurrence, std::span<const double> coefficients, int filters);

// The adjoint of a bank: one output, the sum over j and k of c[j, k] P_k x_j. c has `inputs` rows.
Table sum_table(const Recurrence& recurrence, std::span<const double> coefficients, int inputs);

}  // namespace specgcn
