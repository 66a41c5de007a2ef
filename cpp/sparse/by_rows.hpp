// Builds a sparse matrix from a rule for its rows: one pass counts the entries, one writes them.
#pragma once

#include <array>

#include "sparse/matrix.hpp"

namespace specgcn {

struct Outline {
  Index rows, columns;
  Offset entries;  // roughly; it only sizes the threads' shares
  Values kind;
};

// Inlined whole, a rule keeps its state in registers, and computes no value that is only counted.
template <class Walk>
[[gnu::flatten]] void count_rows(Walk walk, Offset begin, Offset end, Offset* __restrict lengths) {
  for (Offset row = begin; row < end; ++row) {
    Offset length = 0;
    walk(row, [&](Offset, auto) { ++length; });
    lengths[row] = length;
  }
}

template <int Parts, class Walk>
[[gnu::flatten]] void write_rows(Walk walk, Offset begin, Offset end, Index* __restrict indices,
                                 double* __restrict data) {
  for (Offset row = begin; row < end; ++row) {
    walk(row, [&](Offset column, auto value) {
      *indices++ = static_cast<Index>(column);
      if constexpr (Parts > 0) *data++ = std::real(value);
      if constexpr (Parts > 1) *data++ = std::imag(value);
    });
  }
}

// walk(row, emit) calls emit(column, value) for each entry of a row.
template <class Walk>
std::pair<Csr, Array<double>> arrays_by_rows(Outline outline, int threads, Walk walk) {
  Csr csr{outline.rows, outline.columns, Array<Offset>(outline.rows + Offset{1}), {}};
  csr.indptr[0] = 0;
  parallel_row_blocks(csr.rows, outline.entries, threads, [&](Offset begin, Offset end) {
    count_rows(walk, begin, end, csr.indptr.data() + 1);
  });
  std::partial_sum(csr.indptr.begin(), csr.indptr.end(), csr.indptr.begin());

  const int parts = outline.kind == Values::kComplex ? 2 : outline.kind == Values::kReal;
  csr.indices = Array<Index>(csr.entries());
  Array<double> data(csr.entries() * parts);
  parallel_row_blocks(csr.rows, outline.entries, threads, [&](Offset begin, Offset end) {
    const Offset first = csr.indptr[begin];
    constexpr auto writers =
        std::array{write_rows<0, Walk>, write_rows<1, Walk>, write_rows<2, Walk>};
    writers[parts](walk, begin, end, csr.indices.data() + first, data.data() + first * parts);
  });
  return {std::move(csr), std::move(data)};
}

// The same as a tidy matrix.
template <class Walk>
Matrix matrix_by_rows(Outline outline, int threads, Walk walk) {
  auto [csr, data] = arrays_by_rows(outline, threads, walk);
  return tidied({std::make_shared<Pattern>(std::move(csr)), outline.kind, std::move(data)},
                threads);
}

// Walks along the union of two matrices' rows: visit(column, entry of one, entry of the other),
// where -1 stands for no entry.
template <class Visit>
void walk_both(const Csr& first, const Csr& second, Offset row, Visit visit) {
  Offset i = first.indptr[row], j = second.indptr[row];
  const Offset i_end = first.indptr[row + 1], j_end = second.indptr[row + 1];
  while (i < i_end && j < j_end) {
    const Index left = first.indices[i], right = second.indices[j];
    if (left < right)
      visit(left, i++, Offset{-1});
    else if (right < left)
      visit(right, Offset{-1}, j++);
    else
      visit(left, i++, j++);
  }
  for (; i < i_end; ++i) visit(first.indices[i], i, Offset{-1});
  for (; j < j_end; ++j) visit(second.indices[j], Offset{-1}, j);
}

// Runs walk(emit) along a row whose columns ascend, and adds a nonzero `diagonal` in its place.
template <class Emit, class Walk>
void with_diagonal(Offset row, double diagonal, Emit emit, Walk walk) {
  bool is_due = diagonal != 0;
  walk([&](Offset column, auto value) {
    if (is_due && column >= row) {
      is_due = false;
      if (column == row) return emit(row, diagonal + value);
      emit(row, diagonal);
    }
    emit(column, value);
  });
  if (is_due) emit(row, diagonal);
}

}  // namespace specgcn
