// The largest eigenvalue of a Hermitian M by the Lanczos iteration,
//   beta_k v_k+1 = M v_k - alpha_k v_k - beta_k-1 v_k-1.
//
// When to stop. The largest Ritz value is below the answer, but it can rest near the second
// eigenvalue for a long time, so its progress proves nothing. An upper bound comes from the Lanczos
// polynomials p_j, with v_j = p_j(M) v_0: a unit eigenvector u with eigenvalue t has
// <u, v_j> = p_j(t) <u, v_0>, and the squares of these sum to at most 1. Beyond the Ritz values the
// sum of p_j(t)^2 only grows, so once it is huge, an eigenvector there or further out would have to
// be almost orthogonal to the random start. We stop when the two bounds meet.
//
// The vectors are not reorthogonalised. That repeats Ritz values but does not move the extreme one.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "runtime/parallel.hpp"

namespace specgcn {

// All that Lanczos knows of an operator: two vectors, `current` and `previous`, a product and a
// reduction. At first `current` has independent entries, uniform in [-1, 1], and `previous` is 0.
class KrylovSpace {
 public:
  virtual ~KrylovSpace() = default;

  // previous = a M current + c previous; returns the real part of <previous, current>.
  virtual double multiply(double a, double c) = 0;
  // previous += b current; swaps the two; returns <current, current>.
  virtual double advance(double b) = 0;
};

struct EigenvalueQuery {
  double low, high;           // proven to hold the spectrum
  double relative, absolute;  // the error may be as large as the greater of the two
  bool smallest;              // ask for the other end
};

// The start's component along the wanted eigenvector may be this small, where a typical one is
// about 1/2. It is roughly the chance of a miss on a worst-case spectrum; the iterations grow with
// its logarithm.
inline constexpr double kSmallestComponent = 1e-9;
// Below this share of the operator's norm, differences are rounding.
inline constexpr double kRounding = 16 * DBL_EPSILON;

[[noreturn]] inline void refuse_scale() {
  throw std::invalid_argument("the weights are too near the limits of float64; rescale them");
}

struct Tridiagonal {
  std::vector<double> alpha, beta;

  // Whether t lies beyond all Ritz values, with a sum of p_j(t)^2 of at least `least_sum`.
  bool clears(double t, double least_sum) const {
    double ratio = 1, square = 1, sum = 1;
    for (std::size_t j = 0; j < alpha.size(); ++j) {
      const double pivot = t - alpha[j] - (j > 0 ? beta[j - 1] / ratio : 0);
      if (pivot <= 0) return false;
      ratio = pivot / beta[j];  // p_j+1(t) / p_j(t)
      if (sum < least_sum) sum += square *= ratio * ratio;
    }
    return sum >= least_sum;
  }

  // The least t in [low, high] that clears, or `high`, to within `precision`.
  double first_clear(double low, double high, double least_sum, double precision) const {
    while (high - low > precision) {
      const double middle = (low + high) / 2;
      (clears(middle, least_sum) ? high : low) = middle;
    }
    return high;
  }
};

// The estimate errs outwards, so an interval that ends there holds the spectrum.
inline double extreme_eigenvalue(KrylovSpace& space, const EigenvalueQuery& query) {
  if (query.low == query.high) return query.high;
  if (!std::isfinite(2 * (query.high - query.low))) refuse_scale();
  // Work on M / unit, whose spectrum lies in [-1, 1] with the wanted end on top: no square can
  // overflow, and all tolerances are relative.
  const int exponent = std::ilogb(std::max(std::abs(query.low), std::abs(query.high))) + 1;
  const double unit = std::ldexp(query.smallest ? -1.0 : 1.0, exponent);
  const double ceiling = (query.smallest ? query.low : query.high) / unit;

  // The vectors keep their lengths, which go into the factors of the next step.
  double length = std::sqrt(space.advance(1)), previous_length = 1, ritz = -1;
  const double least_sum = std::pow(length / kSmallestComponent, 2);
  Tridiagonal matrix;
  for (std::size_t k = 1, next_check = 1;; ++k) {
    poll_interrupt();
    // w = M v_k - beta_k-1 v_k-1, and alpha_k = <w, v_k>
    const double of_previous = k > 1 ? -length / previous_length : 0;
    const double alpha = space.multiply(1 / length / unit, of_previous) / length;
    // beta_k v_k+1 = w - alpha_k v_k
    previous_length = length;
    length = std::sqrt(space.advance(-alpha / length));
    if (!std::isfinite(length)) refuse_scale();
    matrix.alpha.push_back(alpha);
    matrix.beta.push_back(std::max(length, DBL_MIN));

    const bool exhausted = length <= kRounding;
    if (k < next_check && !exhausted) continue;
    next_check = k + 2 + k / 16;
    const auto tolerance = [&] {
      const double asked =
          std::max(query.relative * std::abs(ritz), query.absolute / std::abs(unit));
      return std::max(asked / 2, 4 * kRounding);
    };
    ritz = matrix.first_clear(ritz - 2 * kRounding, ceiling, 0, DBL_EPSILON);
    const double limit = std::min(ritz + tolerance(), ceiling);
    if (exhausted) return unit * ritz;
    if (limit == ceiling || matrix.clears(limit, least_sum))
      return unit * matrix.first_clear(ritz, limit, least_sum, DBL_EPSILON);
  }
}

}  // namespace specgcn
