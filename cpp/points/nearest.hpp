// The exact nearest neighbours of each point of a cloud.
#pragma once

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

}  // namespace specgcn
