// M[i, j] = sign * W[i, j] / (left[i] * right[j]), plus diagonal[i] where i = j.
//
// Every Laplacian and normalised adjacency has this form, so all of them share the graph's W and
// cost O(n) to make. They hold divisors, because the reciprocal of a tiny degree overflows.
#pragma once

#include <memory>
#include <tuple>

#include "sparse/matrix.hpp"

namespace specgcn {

struct Factors {
  std::shared_ptr<const Matrix> weights;
  double sign = 1;
  Array<double> left, right;  // empty: ones
  Array<double> diagonal;     // empty: zeros
};

// An operator as the row step takes it, in one traversal and precision:
// M = diag(unscale) (gain (diag(r) A + diag(g)) + shift I) diag(scale).
// Empty arrays drop out.
template <class T>
struct Prepared {
  const Traversal* traversal;
  RowStep<T> step;  // with the matrix filled in
  double gain = 1, shift = 0;
  Array<T> values, r, g, scale, unscale;

  // The step out = a M x + b x, for signals that have been multiplied by `scale`.
  RowStep<T> product(T* out, double a, const T* x, double b, Offset width) const {
    RowStep<T> result = step;
    result.a = static_cast<T>(a * gain);
    result.b = static_cast<T>(a * shift + b);
    result.x = x;
    result.out = out;
    result.width = width;
    return result;
  }
};

class Operator : public Factors {
 public:
  explicit Operator(Factors factors) : Factors(std::move(factors)) {}

  const Pattern& pattern() const { return *weights->pattern; }

  Complex entry(Offset row, Offset at) const {
    const double divisor =
        (left.empty() ? 1 : left[row]) * (right.empty() ? 1 : right[pattern().indices[at]]);
    return weights->value(at) / (sign * divisor);
  }
  double diagonal_at(Offset row) const { return diagonal.empty() ? 0 : diagonal[row]; }

  // If the caller can scale its signals on the way in and out, an unweighted graph needs no values.
  template <class T>
  const Prepared<T>& prepared(const Traversal& traversal, bool can_scale, int threads) const;

 private:
  template <class T>
  struct Forms {
    Lazy<Prepared<T>> of[kLayouts][2];  // and by whether the signals are scaled
  };
  std::tuple<Forms<float>, Forms<double>> forms_;
};

// Operator::entry for a tight loop, which holds all this in registers. V is double if W is real.
template <class V>
struct Entries {
  explicit Entries(const Operator& op)
      : op(op),
        data(data_or_null(op.weights->data)),
        left(data_or_null(op.left)),
        right(data_or_null(op.right)),
        sign(op.sign) {}

  V operator()(Offset row, Index column, Offset at) const {
    if constexpr (std::is_same_v<V, Complex>) return op.entry(row, at);
    const double value = sign * (data ? data[at] : 1);
    return left || right ? value / ((left ? left[row] : 1) * (right ? right[column] : 1)) : value;
  }

  const Operator& op;
  const double *data, *left, *right;
  double sign;
};

// The transpose, the conjugate or both. A `hermitian` W is not transposed, and so keeps its plan.
Factors flipped(const Operator& op, bool transpose, bool conjugate, bool hermitian);

// The entries themselves, as a pattern and its data.
std::pair<Csr, Array<double>> assembled(const Operator& op, int threads);

// The entries of x A + y B.
Matrix sum(double x, const Operator& a, double y, const Operator& b, int threads);

// An interval that is proven to hold the real part of every eigenvalue.
std::pair<double, double> gershgorin_bounds(const Operator& op, int threads);

// x^H M x for each of the `width` columns of x, for a Hermitian M. V is Complex if M is complex.
template <class V>
Array<double> energies(const Operator& op, const V* x, Offset width, int threads);

}  // namespace specgcn
