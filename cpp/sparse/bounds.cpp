// Gershgorin's theorem for diag(v)^-1 M diag(v), which has the spectrum of M for any positive v:
// each eigenvalue lies within sum over j != i of |M[i, j]| v[j] / v[i] of some M[i, i].
//
// Three choices of v are tried. Ones give the lower end of a combinatorial Laplacian. The first
// radii give its upper end on graphs with hubs. The square roots of the row lengths give exactly
// [0, 2] for the normalised Laplacian of an unweighted graph.
#include <cfloat>
#include <cmath>

#include "sparse/operator.hpp"

namespace specgcn {

std::pair<double, double> gershgorin_bounds(const Operator& op, int threads) {
  const Csr& csr = op.pattern();
  if (csr.rows == 0) return {0, 0};
  Array<double> lows(csr.rows), highs(csr.rows), v(csr.rows);
  double low = -INFINITY, high = INFINITY;

  const auto tighten = [&] {
    parallel_rows(csr.rows, csr.entries(), threads, [&](Offset row) {
      double centre = op.diagonal_at(row), radius = 0;
      for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at) {
        const Complex entry = op.entry(row, at);
        if (csr.indices[at] == row)
          centre += entry.real();
        else
          radius += (entry.imag() == 0 ? std::abs(entry.real()) : std::abs(entry)) *
                    (v[csr.indices[at]] / v[row]);
      }
      if (radius > 0)  // for the rounding of the sum above
        radius += (radius + std::abs(centre)) * DBL_EPSILON * (csr.length(row) + 4.0);
      lows[row] = centre - radius;
      highs[row] = centre + radius;
    });
    low = std::max(low, std::ranges::min(lows));
    high = std::min(high, std::ranges::max(highs));
  };

  std::ranges::fill(v, 1.0);
  tighten();
  for (Index row = 0; row < csr.rows; ++row)
    v[row] = std::clamp(highs[row] - lows[row], 1e-150, 1e150);
  tighten();
  for (Index row = 0; row < csr.rows; ++row) {
    const auto first = csr.indices.begin() + csr.indptr[row];
    const Offset others = csr.length(row) - std::binary_search(first, first + csr.length(row), row);
    v[row] = std::sqrt(std::max<Offset>(others, 1));
  }
  tighten();
  return {low, high};
}

}  // namespace specgcn
