// Builds a sparse matrix from a rule for its rows: one pass counts the entries, and one writes
// them.
#pragma once

#include "sparse/edge_list.hpp"

namespace specgcn {

struct Outline {
  Index rows, columns;
  Offset entries;  // roughly; it only sizes the threads' shares
  Values kind;
  bool is_sorted = true;  // the rule gives each row's columns in ascending order
};

// walk(row, emit) calls emit(column, value) for each entry of a row.
template <class Walk>
std::pair<Csr, Array<double>> arrays_by_rows(Outline outline, int threads, Walk walk) {
  Csr csr{outline.rows, outline.columns, Array<Offset>(outline.rows + Offset{1}), {}};
  csr.indptr[0] = 0;
  parallel_rows(csr.rows, outline.entries, threads, [&](Offset row) {
    Offset length = 0;
    walk(row, [&](Offset, Complex) { ++length; });
    csr.indptr[row + 1] = length;
  });
  std::partial_sum(csr.indptr.begin(), csr.indptr.end(), csr.indptr.begin());

  const int parts = outline.kind == Values::kComplex ? 2 : outline.kind == Values::kReal;
  csr.indices = Array<Index>(csr.entries());
  Array<double> data(csr.entries() * parts);
  parallel_rows(csr.rows, outline.entries, threads, [&](Offset row) {
    Offset place = csr.indptr[row];
    walk(row, [&](Offset column, Complex value) {
      if (parts > 0) data[place * parts] = value.real();
      if (parts > 1) data[place * parts + 1] = value.imag();
      csr.indices[place++] = static_cast<Index>(column);
    });
  });
  return {std::move(csr), std::move(data)};
}

// For real or no values, and columns that are distinct within each row.
inline void sort_columns(Csr& csr, Array<double>& data, int threads) {
  parallel_row_blocks(csr.rows, 16 * csr.entries(), threads, [&](Offset begin, Offset end) {
    Array<std::uint64_t> keys;
    Array<Offset> ranks;
    Array<double> listed;
    for (Offset row = begin; row < end; ++row) {
      const Offset first = csr.indptr[row], length = csr.length(row);
      ranks.resize(length);
      if (sort_row({csr.indices.data() + first, ranks.size()}, ranks.data(), keys) < length)
        throw std::invalid_argument("a row lists a column twice");
      if (data.empty()) continue;
      listed.assign(data.begin() + first, data.begin() + first + length);
      for (Offset i = 0; i < length; ++i) data[first + ranks[i]] = listed[i];
    }
  });
}

// Such arrays as a matrix, which keeps no values if all are 1.
template <class Walk>
Matrix matrix_by_rows(Outline outline, int threads, Walk walk) {
  auto [csr, data] = arrays_by_rows(outline, threads, walk);
  if (!outline.is_sorted) sort_columns(csr, data, threads);
  if (outline.kind != Values::kComplex &&
      std::ranges::all_of(data, [](double x) { return x == 1; }))
    return unweighted(std::move(csr));
  return {std::make_shared<Pattern>(std::move(csr)), outline.kind, std::move(data)};
}

}  // namespace specgcn
