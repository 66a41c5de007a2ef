// Adjacency matrices that are made of others, and a graph's list of edges.
#pragma once

#include "sparse/matrix.hpp"

namespace specgcn {

// What a pair of nodes gets from its two directions.
enum class Joining {
  kMean,    // (A + A^T) / 2
  kEither,  // the weight of the larger size
  kBoth,    // the same, if neither is 0
};

Matrix symmetrized(const Matrix& adjacency, Joining joining, int threads);

// A[nodes][:, nodes]. No node may repeat.
Matrix subgraph(const Matrix& adjacency, std::span<const Offset> nodes, bool symmetric,
                int threads);

// The directed graph in which each node points to those that chose it. `chosen` has a row of
// distinct nodes for each, and `weights` is of the same shape, or empty.
Matrix choosers(Index nodes, std::span<const Index> chosen, std::span<const double> weights,
                int threads);

// kron(A, I) + kron(I, B), whose row i * n + j is the node (i, j) if B has n rows.
Matrix cartesian_product(const Matrix& a, const Matrix& b, int threads);

// [[P, N], [N, P]] for the weights P - N of a signed graph (Gremban's cover). Its Laplacian does to
// (x, -x) what the signed Laplacian does to x, and it has no negative weight.
Matrix double_cover(const Matrix& adjacency, int threads);

// The entries, or those on or above the diagonal if `upper`: all rows and then all columns, and the
// weights.
using Edges = std::pair<Array<Offset>, Array<double>>;
Edges list_edges(const Matrix& adjacency, bool upper, int threads);

}  // namespace specgcn
