// An immutable sparse matrix, checked once.
#pragma once

#include <atomic>
#include <complex>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "runtime/lazy.hpp"
#include "sparse/traversal.hpp"

namespace specgcn {

using Complex = std::complex<double>;

class Tuner;

// What a pattern may spend on its traversals: nothing, slices, a quick order or a thorough one.
enum class Planning { kNone, kSlices, kSearch, kOrder };

// Index arrays and their traversals. All operators of a graph share one, and so share its plan.
class Pattern : public Csr {
 public:
  explicit Pattern(Csr csr) : Csr(std::move(csr)) {}

  Offset diagonal_entries(int threads) const;
  Offset longest_row() const;

  // Made on first use. Plans whose order turns out to be the given one share a traversal.
  const Traversal& traversal(Layout layout, int threads) const { return *shared(layout, threads); }

  // Adds this call's `work`, in one-column products, to that of the earlier calls, and returns the
  // planning that their total justifies.
  Planning planning_after(double work) const;
  // Whether the plan's order has far fewer cache misses than the given one.
  bool is_scattered() const { return local_order().is_far_better; }

  Lazy<std::shared_ptr<Tuner>> tuner;  // the runner's timings of calls

 private:
  const LocalOrder& local_order() const;
  const std::shared_ptr<const Traversal>& shared(Layout layout, int threads) const;

  Lazy<Offset> diagonal_entries_;
  Lazy<LocalOrder> local_order_;
  Lazy<std::shared_ptr<const Traversal>> traversals_[kLayouts];
  mutable std::atomic<Offset> work_done_{0};
};

struct Matrix {
  std::shared_ptr<const Pattern> pattern;
  Values kind = Values::kNone;  // kNone: every entry is 1
  Array<double> data;           // real and imaginary parts alternate if complex

  int parts() const { return kind == Values::kComplex ? 2 : 1; }
  Complex value(Offset entry) const {
    if (kind == Values::kComplex) return {data[2 * entry], data[2 * entry + 1]};
    return kind == Values::kReal ? data[entry] : 1.0;
  }
  double real(Offset entry) const { return data.empty() ? 1 : data[entry]; }  // unless complex
  double magnitude(Offset entry) const {
    return kind == Values::kComplex ? std::abs(value(entry)) : std::abs(value(entry).real());
  }
};

inline Matrix unweighted(Csr csr) {
  return {std::make_shared<Pattern>(std::move(csr)), Values::kNone, {}};
}

inline void check_rows(const Csr& csr, std::span<const Offset> rows) {
  if (std::ranges::any_of(rows, [&](Offset row) { return row < 0 || row >= csr.rows; }))
    throw std::invalid_argument("a row number is out of range");
}

// A caller's CSR arrays, about which nothing is known.
template <class I, class V>
struct RawCsr {
  Offset rows, columns;
  std::span<const I> indptr, indices;
  std::span<const V> data;
};

struct Checks {
  bool non_negative;  // the entries are edge weights
  bool transposed;    // the arrays are CSC, so errors swap rows and columns
};

// A copy with sorted columns, repeats added and zeros dropped. Throws std::invalid_argument, naming
// the first place, for a broken structure or an entry that is not finite.
template <class I, class V>
Matrix validated(const RawCsr<I, V>& raw, Checks checks, int threads);

// Exact equality with the conjugate transpose, decided by a 64-bit checksum in one streaming pass.
bool is_hermitian(const Matrix& matrix, int threads);

// Calls moved(entry, place) to say where each entry went.
template <class Moved>
Csr transposed(const Csr& csr, Moved moved) {
  Csr flipped{csr.columns, csr.rows, Array<Offset>(csr.columns + Offset{1}, 0),
              Array<Index>(csr.entries())};
  for (Index column : csr.indices) ++flipped.indptr[column + 1];
  // Until a row is full, the offset of its end serves as its cursor.
  Offset* cursor = flipped.indptr.data() + 1;
  std::exclusive_scan(cursor, cursor + flipped.rows, cursor, Offset{0});
  for (Index row = 0; row < csr.rows; ++row) {
    for (Offset entry = csr.indptr[row]; entry < csr.indptr[row + 1]; ++entry) {
      const Offset place = cursor[csr.indices[entry]]++;
      flipped.indices[place] = row;
      moved(entry, place);
    }
  }
  return flipped;
}

Matrix transposed(const Matrix& matrix);
Matrix conjugated(Matrix matrix);
Matrix without_diagonal(const Matrix& matrix);
Matrix without_positive_diagonal(const Matrix& matrix);

// Drops entries that are 0, and all values if they are 1. Throws for one that is not finite.
Matrix tidied(Matrix matrix, int threads);

// A pattern made of another's entries, and where each of them came from.
using Rearranged = std::pair<Matrix, Array<Index>>;
Rearranged take_rows(const Csr& csr, std::span<const Offset> rows);
Rearranged transposed_pattern(const Csr& csr);

// The sum of the magnitudes in each row. Throws if one overflows.
Array<double> row_sums(const Matrix& matrix, int threads);

}  // namespace specgcn
