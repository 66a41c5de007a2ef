// x^H M x, as a sum over the entries in which a smooth signal's terms do not cancel:
//   sum over i of r_i |z_i|^2 + (1/2) sum over i != j of w_ij |z_i - u_ij z_j|^2.
// Here z is x over the operator's divisors, and -w_ij u_ij is an entry before that division. A real
// matrix has u = 1 and a complex one |u| = 1. The rest r_i is what the diagonal holds beyond the
// sum of its row's w, so it is 0 in a Laplacian.
#include <cfloat>
#include <cmath>

#include "sparse/operator.hpp"

namespace specgcn {
namespace {

// Rows with one partial sum. It is fixed, so that the thread count cannot change the rounding.
constexpr Offset kBlockRows = 1024;

// The weight comes first, since a tiny degree makes z so large that its square overflows.
double weighted_square(double weight, double value) { return weight * value * value; }
double weighted_square(double weight, Complex value) {
  return weighted_square(weight, value.real()) + weighted_square(weight, value.imag());
}

// Adds row `row`'s terms to `sums`. V is Complex if the matrix is, and else each part is a column.
template <class V>
void add_row(const Operator& op, Offset row, const V* z, Offset width, double* __restrict sums) {
  const Csr& csr = op.pattern();
  const double divisor = op.left.empty() ? 1 : op.left[row];
  double rest = op.diagonal.empty() ? 0 : op.diagonal[row] * divisor * divisor;
  double size = std::abs(rest);
  const V* own = z + row * width;
  for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at) {
    const Complex entry = -op.sign * op.weights->value(at);
    const bool turns = std::is_same_v<V, Complex> && csr.indices[at] != row;
    const double weight = turns ? std::abs(entry) : entry.real();
    rest -= weight;
    size += std::abs(weight);
    const V* other = z + csr.indices[at] * width;
    if constexpr (std::is_same_v<V, Complex>) {
      const Complex phase = turns ? entry / weight : 1;
      for (Offset j = 0; j < width; ++j)
        sums[j] += weighted_square(weight / 2, own[j] - phase * other[j]);
    } else {
      for (Offset j = 0; j < width; ++j) sums[j] += weighted_square(weight / 2, own[j] - other[j]);
    }
  }
  // A rest as small as the rounding of the row's sum is that rounding, which an offset magnifies.
  if (std::abs(rest) > DBL_EPSILON * (csr.length(row) + 4.0) * size)
    for (Offset j = 0; j < width; ++j) sums[j] += weighted_square(rest, own[j]);
}

}  // namespace

template <class V>
Array<double> energies(const Operator& op, const V* x, Offset width, int threads) {
  const Csr& csr = op.pattern();
  Array<V> divided(op.right.empty() ? 0 : csr.rows * width);
  parallel_rows(std::ssize(op.right), std::ssize(divided), threads, [&](Offset row) {
    for (Offset at = row * width; at < (row + 1) * width; ++at) divided[at] = x[at] / op.right[row];
  });
  const V* z = op.right.empty() ? x : divided.data();

  const Offset stride = round_up(width, kCacheLine / sizeof(double));
  Array<double> partial(ceil_div(csr.rows, kBlockRows) * stride, 0.0), totals(width, 0.0);
  const double work = static_cast<double>(csr.entries()) * (1 + width / 2.0);
  parallel_blocks(csr.rows, kBlockRows, threads_for(work, threads), [&](Offset begin, Offset end) {
    double* sums = partial.data() + begin / kBlockRows * stride;
    for (Offset row = begin; row < end; ++row) add_row(op, row, z, width, sums);
  });
  for (Offset first = 0; first < std::ssize(partial); first += stride)
    for (Offset j = 0; j < width; ++j) totals[j] += partial[first + j];
  return totals;
}

template Array<double> energies(const Operator&, const double*, Offset, int);
template Array<double> energies(const Operator&, const Complex*, Offset, int);

}  // namespace specgcn
