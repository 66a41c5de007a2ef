// The exact neighbours of each point of a cloud: the nearest few, or all within a distance.
#pragma once

#include <tuple>

#include "runtime/array.hpp"

namespace specgcn {

// `points` is (count, dimensions). `sketch` is (count, axes): the points themselves, or their
// coordinates along fewer orthonormal axes, where no distance is longer. `centre` is amid the
// sketch.
struct Cloud {
  Index count;
  Offset dimensions;
  const double* points;
  Offset axes;
  const double *sketch, *centre;
};

// For each point, the squared distances and the rows of its k nearest others, the farthest first.
// Ties are broken by the cloud alone.
std::pair<Array<double>, Array<Index>> nearest_others(const Cloud& cloud, Index k, int threads);

// The CSR arrays (data, indices, indptr) of the squared distances to others that are under `bound`.
using Neighbourhoods = std::tuple<Array<double>, Array<Index>, Array<Offset>>;
Neighbourhoods others_within(const Cloud& cloud, double bound, int threads);

}  // namespace specgcn
