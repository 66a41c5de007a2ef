// The two sweeps that solve (I - F) diag(pivots) (I - F)^T x = b in place, on a panel.
// Forward, x = (I - F)^-1 b. Backward, x = (I - F)^-T (x / pivots).
#pragma once

#include "simd/panel_passes.hpp"

namespace specgcn {
namespace {

// Columns of a supernode that share one pass over its later rows.
constexpr int kSweptTogether = 4;

struct Supernode {
  int64_t first, columns, later;
  const int32_t* rows;
  const double* values;

  SPECGCN_INLINE Supernode(const Triangle& factor, int64_t number)
      : first(factor.firsts[number]),
        columns(factor.firsts[number + 1] - first),
        later(factor.row_starts[number + 1] - factor.row_starts[number]),
        rows(factor.rows + factor.row_starts[number]),
        values(factor.values + factor.value_starts[number]) {}

  SPECGCN_INLINE const double* column(int64_t k) const { return values + k * (columns + later); }
};

// Hands the values of Count columns, from number k on, to the later rows.
template <class Row, int Count>
SPECGCN_INLINE void push_down(const Supernode& node, int64_t k, double* x) {
  Row own[Count];
  SPECGCN_UNROLL for (int c = 0; c < Count; ++c) own[c] = Row::at(x, node.first + k + c);
  for (int64_t j = 0; j < node.later; ++j) {
    Row sum = own[0] * node.column(k)[node.columns + j];
    SPECGCN_UNROLL for (int c = 1; c < Count; ++c) sum =
        sum + own[c] * node.column(k + c)[node.columns + j];
    (Row::at(x, node.rows[j]) + sum).put(x, node.rows[j]);
  }
}

// Divides the same values by their pivots, and adds what the later rows give them.
template <class Row, int Count>
SPECGCN_INLINE void pull_up(const Supernode& node, int64_t k, double* x) {
  Row sums[Count];
  SPECGCN_UNROLL for (int c = 0; c < Count; ++c) sums[c] =
      Row::at(x, node.first + k + c) * node.column(k + c)[k + c];
  for (int64_t j = node.later; j-- > 0;) {  // The first row was finished last.
    const Row value = Row::at(x, node.rows[j]);
    SPECGCN_UNROLL for (int c = 0; c < Count; ++c) sums[c] =
        sums[c] + value * node.column(k + c)[node.columns + j];
  }
  SPECGCN_UNROLL for (int c = 0; c < Count; ++c) sums[c].put(x, node.first + k + c);
}

// The same for one column, in differences from its first row. Equal neighbours then give exactly
// their value, so that no rounding flows through a cluster's heavy edges and drowns its weak ones.
template <class Row>
SPECGCN_INLINE void pull_up_differences(const Supernode& node, double leak, double* x) {
  const Row base = node.later > 0 ? Row::at(x, node.rows[0]) : Row{};
  Row sum = Row::at(x, node.first) * node.values[0] - base * leak;
  for (int64_t j = 1; j < node.later; ++j)
    sum = sum + (Row::at(x, node.rows[j]) - base) * node.values[1 + j];
  (base + sum).put(x, node.first);
}

void forward(const Triangle& shared, double* x, int width, int64_t begin, int64_t end) {
  with_panel_row(width, [=, factor = shared]<class Row>(Row) {
    for (int64_t number = begin; number < end; ++number) {
      const Supernode node(factor, number);
      for (int64_t k = 0; k + 1 < node.columns; ++k) {
        const Row own = Row::at(x, node.first + k);
        for (int64_t j = k + 1; j < node.columns; ++j)
          (Row::at(x, node.first + j) + own * node.column(k)[j]).put(x, node.first + j);
      }
      int64_t k = 0;
      for (; k + kSweptTogether <= node.columns; k += kSweptTogether)
        push_down<Row, kSweptTogether>(node, k, x);
      for (; k < node.columns; ++k) push_down<Row, 1>(node, k, x);
    }
  });
}

void backward(const Triangle& shared, double* x, int width, int64_t begin, int64_t end) {
  with_panel_row(width, [=, factor = shared]<class Row>(Row) {
    for (int64_t number = end; number-- > begin;) {
      const Supernode node(factor, number);
      if (factor.leaks) {
        pull_up_differences<Row>(node, factor.leaks[number], x);
        continue;
      }
      int64_t k = 0;
      for (; k + kSweptTogether <= node.columns; k += kSweptTogether)
        pull_up<Row, kSweptTogether>(node, k, x);
      for (; k < node.columns; ++k) pull_up<Row, 1>(node, k, x);
      for (k = node.columns - 1; k-- > 0;) {
        Row sum = Row::at(x, node.first + k);
        for (int64_t j = node.columns; --j > k;)
          sum = sum + Row::at(x, node.first + j) * node.column(k)[j];
        sum.put(x, node.first + k);
      }
    }
  });
}

}  // namespace
}  // namespace specgcn
