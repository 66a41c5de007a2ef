// Conjugate gradients for (a M + b I) X = B, on the rows and columns that are not fixed.
// With A the system's matrix and r = B - A x the residual, each step is
//   p = r + beta p,  alpha = <r, r> / <p, A p>,  x += alpha p,  r -= alpha A p,
// and the next beta is the ratio of the new <r, r> to the old.
//
// The system is scaled to a unit diagonal, which is Jacobi's preconditioner at no cost per step. A
// panel of columns, each of unit length, then runs as one long vector: on a spectrum as dense as a
// graph's that takes hardly more steps than the slowest column, and needs only flat passes.
#pragma once

#include <cmath>
#include <stdexcept>

#include "runner/workspace.hpp"

namespace specgcn {

struct System {
  const Operator& op;  // Hermitian, or similar to that through its row divisors, as rw is
  double a, b;
  std::span<const bool> fixed;  // empty: none. X is 0 at fixed rows, and B is ignored there.
};

// Columns that are solved together: wider panels share more of the matrix and less of the cache.
inline constexpr Offset kSolvedTogether = 16;
// From this width on, a solve repays the plan from its first step.
inline constexpr Offset kWidthToPlan = 4;
// Exact arithmetic needs at most one step per row. Rounding can cost several.
inline constexpr Offset kStepsPerRow = 20, kSpareSteps = 1000;

[[noreturn]] inline void refuse_indefinite() {
  throw std::invalid_argument("the system is singular or has a negative eigenvalue");
}

// diag(in) (a M + b I) diag(out), which is Hermitian with a unit diagonal, and 0 at fixed rows.
struct ScaledSystem {
  Factors factors;
  Array<double> in, out;
};

inline ScaledSystem scale_system(const System& system, int threads) {
  const Operator& op = system.op;
  const Offset rows = op.pattern().rows;
  const Array<double> blank(rows, 0.0);
  ScaledSystem scaled{{op.weights, op.sign, blank, blank, blank}, blank, blank};
  const bool has_loops = op.pattern().diagonal_entries(threads) > 0;
  parallel_rows(rows, 8 * rows, threads, [&](Offset row) {
    Factors& factors = scaled.factors;
    if (!system.fixed.empty() && system.fixed[row]) {
      factors.left[row] = factors.right[row] = INFINITY;
      return;
    }
    const double outside = system.a * (op.diagonal.empty() ? 0 : op.diagonal[row]) + system.b;
    const double diagonal = outside + (has_loops ? system.a * op.loop(row) : 0);
    if (!(diagonal > 0)) refuse_indefinite();
    const double left = std::sqrt(op.left.empty() ? 1 : op.left[row]);
    const double right = std::sqrt(op.right.empty() ? 1 : op.right[row]);
    const double root = std::sqrt(diagonal);
    factors.left[row] = factors.right[row] = left * right * root / std::sqrt(system.a);
    factors.diagonal[row] = outside / diagonal;
    scaled.in[row] = left / right / root;
    scaled.out[row] = right / left / root;
  });
  return scaled;
}

// The norm of each column over the free rows, without overflow. A complex pair shares one.
inline std::vector<double> column_norms(const ScaledSystem& scaled, const double* right,
                                        Offset stride, Offset width) {
  const Offset pair = scaled.factors.weights->parts() - 1;
  std::vector<double> largest(width, 0), norms(width, 0);
  const auto for_each = [&](auto visit) {
    for (Offset row = 0; row < std::ssize(scaled.in); ++row)
      if (scaled.in[row] != 0)
        for (Offset j = 0; j < width; ++j) visit(j & ~pair, std::abs(right[row * stride + j]));
  };
  for_each([&](Offset j, double size) { largest[j] = std::max(largest[j], size); });
  for_each(
      [&](Offset j, double size) { norms[j] += size > 0 ? std::pow(size / largest[j], 2) : 0; });
  for (Offset j = 0; j < width; ++j)
    norms[j] = j & pair ? norms[j - 1] : largest[j] * std::sqrt(norms[j]);
  return norms;
}

inline void solve_panel(const ScaledSystem& scaled, const Operator& op, const double* right,
                        double* solution, Offset stride, Offset width, bool planned, double tol,
                        int threads) {
  const Offset rows = op.pattern().rows;
  const std::vector<double> norms = column_norms(scaled, right, stride, width);
  Workspace work(op, width, false, planned, threads);
  const auto source = [&](Offset row) { return work.traversal().source_row(row); };
  const auto zero = [](Offset, Offset) { return 0.0; };
  Workspace::Vector x = work.tabulate(zero), p = work.tabulate(zero), q = work.tabulate(zero);
  Workspace::Vector r = work.tabulate([&](Offset row, Offset j) {
    const double in = scaled.in[source(row)];
    return in != 0 && norms[j] > 0 ? right[source(row) * stride + j] / norms[j] * in : 0;
  });
  // The squared residual of the caller's system, which costs a pass and so is seldom asked for.
  const auto true_square = [&] {
    return work.sum_over_chunks([&](const Chunk& chunk) {
      double sum = 0;
      for (Offset row = chunk.begin; row < chunk.end; ++row)
        if (const double in = scaled.in[source(row)]; in != 0)
          for (Offset j = 0; j < width; ++j) sum += std::pow(r[row * width + j] / in, 2);
      return sum;
    });
  };

  double square =
      work.sum_over_chunks([&](const Chunk& chunk) { return work.dot(r, r, {}, chunk); });
  double goal = square * tol * tol / width, alpha = 0, beta = 0;
  for (Offset step = 0;; ++step) {
    if (square <= goal) {
      const double excess = true_square() / (tol * tol);
      if (excess <= 1) break;
      goal = square / excess;
    }
    if (step > kStepsPerRow * rows + kSpareSteps)
      throw std::invalid_argument(
          "conjugate gradients did not reach tol; raise it, or rescale weights that differ by many "
          "orders of magnitude");
    if (step == kProductsBeforePlan) work.move_to_plan({&x, &r, &p});
    work.sum_over_chunks([&](const Chunk& chunk) {
      work.combine(x, alpha, p, 1, chunk);  // left from the last step, to save a pass over p
      work.combine(p, 1, r, beta, chunk);
      return 0.0;
    });
    const double curvature = work.sum_over_chunks([&](const Chunk& chunk) {
      work.multiply(q, 1, p, 0, chunk);
      return work.dot(p, q, {}, chunk);
    });
    if (!(curvature > 0)) refuse_indefinite();
    alpha = square / curvature;
    const double before = std::exchange(square, work.sum_over_chunks([&](const Chunk& chunk) {
      work.combine(r, -alpha, q, 1, chunk);
      return work.dot(r, r, {}, chunk);
    }));
    beta = square / before;
  }
  parallel_rows(rows, rows * width, threads, [&](Offset row) {
    for (Offset j = 0, at = row * width; j < width; ++j, ++at)
      solution[source(row) * stride + j] =
          (x[at] + alpha * p[at]) * scaled.out[source(row)] * norms[j];
  });
}

// Each column's residual ends within `tol` of its right-hand side's norm. Both arrays have `width`
// columns. Throws std::invalid_argument unless the system is positive definite and converges.
inline void solve(const System& system, const double* right, double* solution, Offset width,
                  double tol, int threads) {
  if (system.op.pattern().rows == 0) return;
  ScaledSystem scaled = scale_system(system, threads);
  const Operator op(scaled.factors);
  for (Offset first = 0; first < width; first += kSolvedTogether)
    solve_panel(scaled, op, right + first, solution + first, width,
                std::min(kSolvedTogether, width - first), width >= kWidthToPlan, tol, threads);
}

}  // namespace specgcn
