// The operators of a graph with adjacency A and degrees D, the row sums of |A|.
#pragma once

#include "sparse/operator.hpp"

namespace specgcn {

enum class Normalization {
  kNone,        // L = D - A
  kSymmetric,   // D^-1/2 L D^-1/2
  kRandomWalk,  // D^-1 L
};

// A must be Hermitian. An isolated node gets a zero row.
Factors laplacian(std::shared_ptr<const Matrix> adjacency, Normalization normalization,
                  int threads);

// D^-1 A.
Factors mean_adjacency(std::shared_ptr<const Matrix> adjacency, int threads);

// D_out^-1/2 (A + loop I) D_in^-1/2, with the degrees of A + loop I.
Factors normalized_adjacency(std::shared_ptr<const Matrix> adjacency, double loop, bool symmetric,
                             int threads);

}  // namespace specgcn
