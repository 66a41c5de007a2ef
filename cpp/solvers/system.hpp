// The linear system that every solver works on, as an electrical network. At each free node i,
//
//   sum_j W[i, j] (u[i] - u[j]) + leaks[i] u[i] + ties[i] (u[i] - y[i]) = f[i],
//
// and u = y where a tie is infinite. The caller's unknown is right u, and its sources are f / left.
// The diagonal is never given, since it would round away the weak edges of a tight cluster.
#pragma once

#include <cmath>

#include "sparse/operator.hpp"

namespace specgcn {

struct Components {
  Array<Index> labels;  // by node; empty if nobody has needed them
  Index count = 0;
  Index shared = 0;  // the first so many lie on several runners, and have these labels on all
};

struct System {
  std::shared_ptr<const Matrix> weights;  // W: real, symmetric, and without a diagonal
  Array<double> ties;                     // for ghosts too
  Array<double> leaks;                    // empty: zeros
  Array<double> left, right;              // empty: ones
  // No weight or leak is negative. If one is, the matrix need only be positive definite.
  bool dominant = true;
  Components components{};
  // Empty, or left * right on each component that nothing holds, and 0 elsewhere. One node of it is
  // fixed, and the means are taken out of the sources and the solution.
  Array<double> floating{};
  // The largest value of `floating` divided by the diagonal.
  double drift = 0;

  // From set_up, and 0 at fixed nodes. `ground` is the sum of a node's tie, its leak and its
  // weights to fixed nodes. `diagonal` adds its weights to free nodes.
  Array<double> ground{}, diagonal{};
  Index free_nodes = 0;
  // The steps that a random walk takes to reach the ground: about as many in the mean, and at most.
  double mean_walk = 1, longest_walk = 1;

  const Pattern& pattern() const { return *weights->pattern; }
  bool is_fixed(Offset node) const { return ties[node] == INFINITY; }
  double weight(Offset entry) const { return weights->real(entry); }
  double left_at(Offset node) const { return left.empty() ? 1 : left[node]; }
  double right_at(Offset node) const { return right.empty() ? 1 : right[node]; }
  double leak(Offset node) const { return leaks.empty() ? 0 : leaks[node]; }

  void set_up(int threads);
};

struct Indefinite : std::domain_error {
  Indefinite() : domain_error("the system is singular or has a negative eigenvalue") {}
};

// A real matrix K as weights, which are minus its entries off the diagonal, and its row sums.
// A row sum within the `rounding` of the entries' type is 0.
std::pair<Matrix, Array<double>> weights_and_leaks(const Matrix& matrix, double rounding,
                                                   int threads);

}  // namespace specgcn
