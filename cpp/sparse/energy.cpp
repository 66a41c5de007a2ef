// x^H M x, as a sum over the entries in which a smooth signal's terms do not cancel:
//   sum over i of r_i |z_i|^2 + sum over j < i of w_ij |z_i - u_ij z_j|^2.
// Here z is x over the operator's divisors, and -w_ij u_ij is an entry before that division. A real
// matrix has u = 1, a graph's Laplacian the sign of the edge, and a complex matrix |u| = 1. The
// rest r_i is what the diagonal holds beyond the sum of its row's w, so it is 0 in a Laplacian.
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

// Stands for an array of ones, so that the loops need not ask whether there is one.
struct Ones {
  double operator[](Offset) const { return 1; }
};

// V is Complex if the matrix is, and else each part of a complex signal is a column.
template <class V, class Entries, class Scales>
struct Terms {
  const Operator& op;
  Entries entries;  // of W
  Scales scales;    // z_i = scales[i] x_i
  const V* x;
  Offset width;

  // Only a graph's Laplacian subtracts its weights.
  bool has_phases() const { return std::is_same_v<V, Complex> || op.sign < 0; }

  // w_ij, for the entry at `at` in row i.
  double weight(Offset row, Offset at) const {
    if (has_phases() && op.pattern().indices[at] != row) return std::abs(entries[at]);
    return -op.sign * std::real(entries[at]);
  }

  // r_i. One within the rounding of the row's sum counts as 0, or offsets would magnify it.
  double rest(Offset row) const {
    const Csr& csr = op.pattern();
    const double divisor = op.left.empty() ? 1 : op.left[row];
    double rest = op.diagonal_at(row) * divisor * divisor;
    double size = std::abs(rest);
    if constexpr (std::is_same_v<Entries, Ones>) {
      rest += op.sign * csr.length(row);
      size += csr.length(row);
    } else {
      for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at) {
        const double share = weight(row, at);
        rest -= share;
        size += std::abs(share);
      }
    }
    return std::abs(rest) > DBL_EPSILON * (csr.length(row) + 4.0) * size ? rest : 0;
  }

  // Adds a row's terms to `sums`, for as many columns as stay in registers.
  template <int Columns>
  void add_strip(Offset row, double rest, Offset column, double* __restrict sums) const {
    const Csr& csr = op.pattern();
    V own[Columns];
    double terms[Columns];
    for (int j = 0; j < Columns; ++j) {
      own[j] = scales[row] * x[row * width + column + j];
      terms[j] = weighted_square(rest, own[j]);
    }
    for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1] && csr.indices[at] < row; ++at) {
      const V* other = x + csr.indices[at] * width + column;
      const double share = weight(row, at);
      V factor = scales[csr.indices[at]];
      if constexpr (std::is_same_v<V, Complex>)
        factor *= -op.sign * entries[at] / share;
      else if (entries[at] < 0 && has_phases())
        factor = -factor;
      for (int j = 0; j < Columns; ++j)
        terms[j] += weighted_square(share, own[j] - factor * other[j]);
    }
    for (int j = 0; j < Columns; ++j) sums[column + j] += terms[j];
  }

  // The same for every column from `column` on, in ever narrower strips.
  template <int Columns = 8>
  void add(Offset row, double rest, Offset column, double* sums) const {
    for (; column + Columns <= width; column += Columns)
      add_strip<Columns>(row, rest, column, sums);
    if constexpr (Columns > 1) add<Columns / 2>(row, rest, column, sums);
  }
};

template <class V, class Entries, class Scales>
Array<double> sum_terms(const Operator& op, Entries entries, Scales scales, const V* x,
                        Offset width, int threads) {
  const Terms<V, Entries, Scales> terms{op, entries, scales, x, width};
  const Csr& csr = op.pattern();
  const Offset stride = round_up(width, kCacheLine / sizeof(double));
  Array<double> partial(ceil_div(csr.rows, kBlockRows) * stride, 0.0), totals(width, 0.0);
  const double work = static_cast<double>(csr.entries()) * (3 + width / 2.0);
  parallel_blocks(csr.rows, kBlockRows, threads_for(work, threads), [&](Offset begin, Offset end) {
    double* sums = partial.data() + begin / kBlockRows * stride;
    for (Offset row = begin; row < end; ++row) terms.add(row, terms.rest(row), 0, sums);
  });
  for (Offset first = 0; first < std::ssize(partial); first += stride)
    for (Offset j = 0; j < width; ++j) totals[j] += partial[first + j];
  return totals;
}

}  // namespace

template <class V>
Array<double> energies(const Operator& op, const V* x, Offset width, int threads) {
  const auto with_scales = [&](auto scales) {
    if (op.weights->kind == Values::kNone) return sum_terms(op, Ones{}, scales, x, width, threads);
    const V* entries = reinterpret_cast<const V*>(op.weights->data.data());
    return sum_terms(op, entries, scales, x, width, threads);
  };
  if (op.right.empty()) return with_scales(Ones{});
  Array<double> scales(std::ssize(op.right));
  parallel_rows(std::ssize(scales), std::ssize(scales), threads,
                [&](Offset row) { scales[row] = 1 / op.right[row]; });
  return with_scales(scales.data());
}

template Array<double> energies(const Operator&, const double*, Offset, int);
template Array<double> energies(const Operator&, const Complex*, Offset, int);

}  // namespace specgcn
