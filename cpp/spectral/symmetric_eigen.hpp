// The eigenpairs of a small, dense, symmetric matrix: Householder's reflections make it
// tridiagonal, and QR steps with Wilkinson's shift diagonal (Golub and Van Loan, section 8.3).
//
// It runs between our parallel passes. LAPACK would wake BLAS's threads there, which then spin
// against ours, at several times the cost of a whole search for eigenvectors.
#pragma once

#include <cfloat>
#include <cmath>
#include <stdexcept>

#include "runtime/parallel.hpp"
#include "simd/isa.hpp"

namespace specgcn {

// With H = S diag(values) S^T, turns the n rows of `B` into those of S^T B, in no particular order.
// Those rows are whole cache lines. For B = I they become the eigenvectors.
class SymmetricEigen {
 public:
  SymmetricEigen(Array<double> H, Offset n, double* B, Offset width)
      : H_(std::move(H)), n_(n), B_(B), width_(width), diagonal_(n), below_(n, 0) {}

  Array<double> values() && {
    double largest = DBL_MIN;
    for (double entry : H_) largest = std::max(largest, std::abs(entry));
    for (double& entry : H_) entry /= largest;
    for (Offset k = 0; k < n_; ++k, poll_interrupt()) reflect(k);
    diagonalise();
    for (double& value : diagonal_) value *= largest;
    return std::move(diagonal_);
  }

 private:
  // Entries this small beside the largest, 1, are zeros. Their squares are still normal numbers.
  static constexpr double kNegligible = 1e-30;

  // Clears row k beyond its first entry off the diagonal, with I - v v^T for a v of length root 2.
  void reflect(Offset k) {
    const auto& passes = kernels<double>();
    const Offset first = k + 1, count = n_ - first;
    diagonal_[k] = H_[k * n_ + k];
    double* v = H_.data() + k * n_ + first;
    const double length = std::sqrt(passes.dot(v, v, nullptr, count));
    if (length <= kNegligible) return;
    below_[k] = -std::copysign(length, v[0]);
    v[0] -= below_[k];
    const double scale = 1 / std::sqrt(length * std::abs(v[0]));
    for (Offset i = 0; i < count; ++i) v[i] *= scale;

    // With w = H v - (v^T H v / 2) v, the rest of H loses v w^T + w v^T.
    Array<double> w(std::max(count, width_));
    const auto mix_rows = [&](const double* rows, Offset stride, Offset size) {
      rows_.resize(count);
      for (Offset i = 0; i < count; ++i) rows_[i] = rows + i * stride;
      passes.combine(w.data(), rows_.data(), v, static_cast<int>(count), 0, size);
    };
    double* rest = H_.data() + first * n_ + first;
    mix_rows(rest, n_, count);
    const double half = passes.dot(v, w.data(), nullptr, count) / 2;
    for (Offset i = 0; i < count; ++i) w[i] -= half * v[i];
    for (Offset i = 0; i < count; ++i) {
      const double *terms[] = {rest + i * n_, w.data(), v}, factors[] = {1, -v[i], -w[i]};
      passes.combine(rest + i * n_, terms, factors, 3, 0, count);
    }
    mix_rows(B_ + first * width_, width_, width_);
    for (Offset i = 0; i < count; ++i) {
      double* row = B_ + (first + i) * width_;
      const double *terms[] = {row, w.data()}, factors[] = {1, -v[i]};
      passes.combine(row, terms, factors, 2, 0, width_);
    }
  }

  void diagonalise() {
    constexpr Offset kMostStepsEach = 30;  // It takes two or three.
    const auto is_zero = [&](Offset i) {
      const double beside = std::abs(diagonal_[i]) + std::abs(diagonal_[i + 1]);
      return std::abs(below_[i]) <= DBL_EPSILON / 2 * beside + kNegligible;
    };
    Offset steps = 0;
    for (Offset last = n_ - 1; last > 0; poll_interrupt()) {
      Offset first = last;
      while (first > 0 && !is_zero(first - 1)) --first;
      if (first == last)
        --last;
      else if (++steps > kMostStepsEach * n_)
        throw std::domain_error("the matrix is not finite");
      else
        chase(first, last);
    }
  }

  // One QR step on rows [first, last], as rotations that chase a bulge down the diagonal.
  void chase(Offset first, Offset last) {
    double *d = diagonal_.data(), *e = below_.data();
    const double gap = (d[last - 1] - d[last]) / 2, square = e[last - 1] * e[last - 1];
    const double shift =
        d[last] - square / (gap + std::copysign(std::sqrt(gap * gap + square), gap));
    double x = d[first] - shift, bulge = e[first];
    turns_.resize(2 * (last - first));
    for (Offset k = first; k < last; ++k) {
      const double length = std::sqrt(x * x + bulge * bulge);
      const bool turns = length > 1e-140;
      const double c = turns ? x / length : 1, s = turns ? bulge / length : 0;
      if (k > first) e[k - 1] = length;
      const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
      d[k] += s * mixed;
      d[k + 1] -= s * mixed;
      x = e[k] = c * mixed - e[k];
      if (k + 1 < last) bulge = s * e[k + 1], e[k + 1] *= c;
      turns_[2 * (k - first)] = c;
      turns_[2 * (k - first) + 1] = s;
    }
    current_kernels().panels.rotate(B_ + first * width_, width_, turns_.data(), last - first);
  }

  Array<double> H_;
  const Offset n_;
  double* const B_;
  const Offset width_;
  Array<double> diagonal_, below_, turns_;
  std::vector<const double*> rows_;
};

}  // namespace specgcn
