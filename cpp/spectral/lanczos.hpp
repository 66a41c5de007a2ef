// The largest eigenvalue of a Hermitian M by the Lanczos iteration,
//   beta_k v_k+1 = M v_k - alpha_k v_k - beta_k-1 v_k-1.
#pragma once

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

// The estimate errs outwards, so an interval that ends there holds the spectrum.
double extreme_eigenvalue(KrylovSpace& space, const EigenvalueQuery& query);

}  // namespace specgcn
