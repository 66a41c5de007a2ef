#include "graph/derived.hpp"

#include <cmath>

#include "sparse/by_rows.hpp"
#include "sparse/edge_list.hpp"

namespace specgcn {
namespace {

const Csr& checked_pattern(const Matrix& adjacency) {
  if (adjacency.pattern->rows != adjacency.pattern->columns || adjacency.kind == Values::kComplex)
    throw std::invalid_argument("an adjacency must be square and real");
  return *adjacency.pattern;
}

Index checked_count(Offset nodes) {
  if (nodes > INT32_MAX) throw std::invalid_argument("it would take more than 2**31 - 1 nodes");
  return static_cast<Index>(nodes);
}

// The first entry of a row that is not left of the diagonal.
Offset diagonal_place(const Csr& csr, Offset row) {
  Offset at = csr.indptr[row];
  for (Index column : csr.neighbours(row)) at += column < row;
  return at;
}

// The one of larger magnitude. Of x and -x it is the positive one, whichever comes first.
double larger(double a, double b) {
  return std::abs(a) == std::abs(b) ? std::max(a, b) : std::abs(a) > std::abs(b) ? a : b;
}

}  // namespace

Matrix symmetrized(const Matrix& adjacency, Joining joining, int threads) {
  const Csr& csr = checked_pattern(adjacency);
  const Matrix mirror = transposed(adjacency);
  const Values kind = joining == Joining::kMean ? Values::kReal : adjacency.kind;
  return matrix_by_rows(
      {csr.rows, csr.rows, 8 * csr.entries(), kind}, threads, [&](Offset row, auto emit) {
        walk_both(csr, *mirror.pattern, row, [&](Index column, Offset i, Offset j) {
          if (joining == Joining::kBoth && std::min(i, j) < 0) return;
          const double there = i < 0 ? 0 : adjacency.real(i), back = j < 0 ? 0 : mirror.real(j);
          if (joining == Joining::kMean) return emit(column, there / 2 + back / 2);
          emit(column, std::min(i, j) < 0 ? there + back : larger(there, back));
        });
      });
}

Matrix subgraph(const Matrix& adjacency, std::span<const Offset> nodes, bool symmetric,
                int threads) {
  const Csr& csr = checked_pattern(adjacency);
  check_rows(csr, nodes);
  const Index count = checked_count(std::ssize(nodes));
  Array<Index> numbers(csr.rows, -1);
  Offset entries = 0;
  for (Index i = 0; i < count; ++i) {
    if (std::exchange(numbers[nodes[i]], i) >= 0) throw std::invalid_argument("a node repeats");
    entries += csr.length(nodes[i]);
  }
  const Outline outline{count, count, 4 * entries, adjacency.kind};
  Matrix part = matrix_by_rows(outline, threads, [&](Offset row, auto emit) {
    for (Offset at = csr.indptr[nodes[row]]; at < csr.indptr[nodes[row] + 1]; ++at)
      if (const Index column = numbers[csr.indices[at]]; column >= 0)
        emit(column, adjacency.real(at));
  });
  if (std::ranges::is_sorted(nodes)) return part;
  // Its columns are out of order. A transposition sorts them, in linear time.
  return symmetric ? transposed(part) : transposed(transposed(part));
}

Matrix choosers(Index nodes, std::span<const Index> chosen, std::span<const double> weights,
                int threads) {
  const Offset k = nodes ? std::ssize(chosen) / nodes : 0;
  const Outline outline{nodes, nodes, k * nodes, weights.empty() ? Values::kNone : Values::kReal};
  return transposed(matrix_by_rows(outline, threads, [&](Offset row, auto emit) {
    for (Offset at = row * k; at < row * k + k; ++at)
      emit(checked_end(chosen[at], at, nodes), weights.empty() ? 1 : weights[at]);
  }));
}

Matrix cartesian_product(const Matrix& a, const Matrix& b, int threads) {
  const Csr &outer = checked_pattern(a), &inner = checked_pattern(b);
  const Index n = inner.rows, rows = checked_count(Offset{outer.rows} * n);
  const bool loops_add =
      a.pattern->diagonal_entries(threads) && b.pattern->diagonal_entries(threads);
  const Outline outline{rows, rows, 2 * (outer.entries() * n + inner.entries() * outer.rows),
                        loops_add ? Values::kReal : std::max(a.kind, b.kind)};
  return matrix_by_rows(outline, threads, [&](Offset row, auto emit) {
    const Offset i = static_cast<Index>(row) / n, j = row - i * n;
    Offset p = outer.indptr[i];
    const Offset p_end = outer.indptr[i + 1];
    const auto along_outer = [&] { emit(Offset{outer.indices[p]} * n + j, a.real(p)); };
    for (; p < p_end && outer.indices[p] < i; ++p) along_outer();
    const double loop = p < p_end && outer.indices[p] == i ? a.real(p++) : 0;
    with_diagonal(row, loop, emit, [&](auto pass) {
      for (Offset q = inner.indptr[j]; q < inner.indptr[j + 1]; ++q)
        pass(i * n + inner.indices[q], b.real(q));
    });
    for (; p < p_end; ++p) along_outer();
  });
}

Matrix double_cover(const Matrix& adjacency, int threads) {
  const Csr& csr = checked_pattern(adjacency);
  const Index n = csr.rows, rows = checked_count(Offset{2} * n);
  const Outline outline{rows, rows, 8 * csr.entries(), Values::kReal};
  return matrix_by_rows(outline, threads, [&](Offset row, auto emit) {
    const Offset node = row < n ? row : row - n;
    for (const Index side : {0, n}) {
      const double sign = side == row - node ? 1 : -1;
      for (Offset at = csr.indptr[node]; at < csr.indptr[node + 1]; ++at)
        if (const double weight = sign * adjacency.real(at); weight > 0)
          emit(side + csr.indices[at], weight);
    }
  });
}

Edges list_edges(const Matrix& adjacency, bool upper, int threads) {
  const Csr& csr = checked_pattern(adjacency);
  Array<Offset> upper_ends(upper ? csr.indptr.size() : 0, 0);
  if (upper) {
    parallel_rows(csr.rows, csr.entries(), threads, [&](Offset row) {
      upper_ends[row + 1] = csr.indptr[row + 1] - diagonal_place(csr, row);
    });
    std::partial_sum(upper_ends.begin(), upper_ends.end(), upper_ends.begin());
  }
  const Array<Offset>& ends = upper ? upper_ends : csr.indptr;
  Array<Offset> nodes(2 * ends.back());
  Offset *rows = nodes.data(), *columns = rows + ends.back();
  Array<double> weights(ends.back());
  parallel_row_blocks(csr.rows, 4 * ends.back(), threads, [&](Offset first, Offset last) {
    // Copies the edges [begin, end), where edge e is the entry e + skipped.
    const auto copy = [&](Offset begin, Offset end, Offset skipped) {
      for (Offset edge = begin; edge < end; ++edge) columns[edge] = csr.indices[edge + skipped];
      for (Offset edge = begin; edge < end; ++edge) weights[edge] = adjacency.real(edge + skipped);
    };
    if (!upper) copy(ends[first], ends[last], 0);
    for (Offset row = first; row < last; ++row) {
      std::fill(rows + ends[row], rows + ends[row + 1], row);
      if (upper) copy(ends[row], ends[row + 1], csr.indptr[row + 1] - ends[row + 1]);
    }
  });
  return {std::move(nodes), std::move(weights)};
}

}  // namespace specgcn
