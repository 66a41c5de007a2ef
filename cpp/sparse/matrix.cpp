#include "sparse/matrix.hpp"

#include <bit>
#include <cmath>
#include <string>

#include "runtime/random.hpp"
#include "sparse/ordering.hpp"

namespace specgcn {
namespace {

// What each level of planning costs, in one-column products that it would have sped up. An operator
// that is called again is likely to be called often, so earlier work counts several times over.
constexpr double kSlicingCost = 20, kSearchCost = 55, kOrderCost = 1000;
constexpr double kRepeatWeight = 4;

// The sum of term(row) over all rows, in unsigned arithmetic, so in any order.
template <class Term>
std::uint64_t sum_over_rows(const Csr& csr, int threads, Term term) {
  std::atomic<std::uint64_t> total{0};
  parallel_row_blocks(csr.rows, csr.entries(), threads, [&](Offset begin, Offset end) {
    std::uint64_t sum = 0;
    for (Offset row = begin; row < end; ++row) sum += term(row);
    total += sum;
  });
  return total;
}

void copy_value(const Matrix& from, Offset entry, Matrix& to, Offset place) {
  if (from.kind == Values::kNone) return;
  for (int part = 0, parts = from.parts(); part < parts; ++part)
    to.data[place * parts + part] = from.data[entry * parts + part];
}

void check_entries(Offset entries) {
  if (entries > INT32_MAX)
    throw std::invalid_argument("this layer takes at most 2**31 - 1 entries");
}

// The entries for which keep(row, entry) holds.
template <class Keep>
Matrix entries_where(const Matrix& matrix, Keep keep) {
  const Csr& csr = *matrix.pattern;
  Csr kept{csr.rows, csr.columns, Array<Offset>(csr.indptr.size()), Array<Index>(csr.entries())};
  Matrix result{nullptr, matrix.kind, Array<double>(matrix.data.size())};
  Offset place = kept.indptr[0] = 0;
  for (Index row = 0; row < csr.rows; kept.indptr[++row] = place) {
    for (Offset entry = csr.indptr[row]; entry < csr.indptr[row + 1]; ++entry) {
      kept.indices[place] = csr.indices[entry];
      copy_value(matrix, entry, result, place);
      place += keep(row, entry);
    }
  }
  kept.indices.resize(place);
  if (matrix.kind != Values::kNone) result.data.resize(place * matrix.parts());
  result.pattern = std::make_shared<Pattern>(std::move(kept));
  return result;
}

}  // namespace

const std::shared_ptr<const Traversal>& Pattern::shared(Layout layout, int threads) const {
  return traversals_[static_cast<int>(layout)].get([&]() -> std::shared_ptr<const Traversal> {
    if (layout == Layout::kPlain)
      return std::make_shared<Traversal>(plain_traversal(*this, threads));
    Array<Index> order = layout == Layout::kSorted || layout == Layout::kGivenPlan
                             ? given_order(*this)
                         : layout == Layout::kQuickPlan ? quick_order(*this)
                                                        : local_order().rows;
    if (layout > Layout::kGivenPlan && std::ranges::is_sorted(order))
      return shared(Layout::kGivenPlan, threads);
    return std::make_shared<Traversal>(planned_traversal(*this, layout, std::move(order), threads));
  });
}

const LocalOrder& Pattern::local_order() const {
  return local_order_.get([&] { return thorough_order(*this); });
}

Planning Pattern::planning_after(double work) const {
  if (local_order_.ready()) return Planning::kOrder;
  const auto before = static_cast<double>(work_done_.fetch_add(std::llround(work)));
  const double budget = kRepeatWeight * before + work;
  return static_cast<Planning>((budget >= kSlicingCost) + (budget >= kSearchCost) +
                               (budget >= kOrderCost));
}

Offset Pattern::diagonal_entries(int threads) const {
  return diagonal_entries_.get([&] {
    return static_cast<Offset>(sum_over_rows(*this, threads, [&](Offset row) {
      return std::count(indices.begin() + indptr[row], indices.begin() + indptr[row + 1], row);
    }));
  });
}

Offset Pattern::longest_row() const {
  Offset longest = 0;
  for (Index row = 0; row < rows; ++row) longest = std::max(longest, length(row));
  return longest;
}

// An entry above the diagonal adds its hash, and its mirror image takes the same hash away.
bool is_hermitian(const Matrix& matrix, int threads) {
  const Csr& csr = *matrix.pattern;
  if (csr.rows != csr.columns) return false;
  const auto bits = [](double part) { return std::bit_cast<std::uint64_t>(part + 0.0); };  // no -0
  return 0 == sum_over_rows(csr, threads, [&](Offset row) {
           std::uint64_t sum = 0;
           for (Offset entry = csr.indptr[row]; entry < csr.indptr[row + 1]; ++entry) {
             const Offset column = csr.indices[entry], side = (row < column) - (column < row);
             std::uint64_t hash = scramble(std::min(row, column) << 32 | std::max(row, column));
             if (matrix.kind != Values::kNone)
               hash = scramble(hash ^ bits(matrix.value(entry).real()));
             if (matrix.kind == Values::kComplex) {
               const double imaginary = matrix.value(entry).imag();
               hash = scramble(hash ^ bits(static_cast<double>(side) * imaginary));
               if (side == 0 && imaginary != 0) sum += hash;
             }
             sum += side * hash;
           }
           return sum;
         });
}

Matrix transposed(const Matrix& matrix) {
  Matrix result{nullptr, matrix.kind, Array<double>(matrix.data.size())};
  result.pattern =
      std::make_shared<Pattern>(transposed(*matrix.pattern, [&](Offset entry, Offset place) {
        copy_value(matrix, entry, result, place);
      }));
  return result;
}

Matrix conjugated(Matrix matrix) {
  if (matrix.kind == Values::kComplex)
    for (std::size_t i = 1; i < matrix.data.size(); i += 2) matrix.data[i] = -matrix.data[i];
  return matrix;
}

Matrix without_diagonal(const Matrix& matrix) {
  return entries_where(matrix,
                       [&](Index row, Offset at) { return matrix.pattern->indices[at] != row; });
}

Matrix without_positive_diagonal(const Matrix& matrix) {
  return entries_where(matrix, [&](Index row, Offset at) {
    return matrix.pattern->indices[at] != row || matrix.value(at).real() < 0;
  });
}

Matrix tidied(Matrix matrix, int threads) {
  const double* data = matrix.data.data();
  const Offset count = std::ssize(matrix.data);
  // Whether the exponent bits are neither all 0 nor all 1. Only the high 32 bits are tested, so
  // that the loop vectorises on any processor.
  const auto is_normal = [=](Offset i) {
    const auto high = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(data[i]) >> 32);
    return ((high + 0x00100000) & 0x7fe00000) != 0;
  };
  if (!holds_for_all(count, threads, is_normal)) {
    if (!holds_for_all(count, threads, [=](Offset i) { return std::isfinite(data[i]); }))
      throw std::invalid_argument("entries add up to more than float64 holds; scale them down");
    matrix = entries_where(matrix, [&](Index, Offset at) { return matrix.value(at) != 0.0; });
  }
  const auto is_one = [](double value) { return value == 1; };
  if (matrix.kind == Values::kReal && std::ranges::all_of(matrix.data, is_one))
    return {matrix.pattern, Values::kNone, {}};
  return matrix;
}

Rearranged take_rows(const Csr& csr, std::span<const Offset> rows) {
  check_rows(csr, rows);
  Csr taken{static_cast<Index>(rows.size()), csr.columns, Array<Offset>(rows.size() + 1, 0), {}};
  for (Index i = 0; i < taken.rows; ++i)
    taken.indptr[i + 1] = taken.indptr[i] + csr.length(rows[i]);
  check_entries(std::max(csr.entries(), taken.entries()));
  taken.indices = Array<Index>(taken.entries());
  Array<Index> sources(taken.entries());
  for (Index i = 0; i < taken.rows; ++i) {
    const Offset from = csr.indptr[rows[i]], to = taken.indptr[i], count = taken.length(i);
    std::copy_n(csr.indices.data() + from, count, taken.indices.data() + to);
    std::iota(sources.data() + to, sources.data() + to + count, static_cast<Index>(from));
  }
  return {unweighted(std::move(taken)), std::move(sources)};
}

Rearranged transposed_pattern(const Csr& csr) {
  check_entries(csr.entries());
  Array<Index> sources(csr.entries());
  Csr flipped = transposed(
      csr, [&](Offset entry, Offset place) { sources[place] = static_cast<Index>(entry); });
  return {unweighted(std::move(flipped)), std::move(sources)};
}

Array<double> row_sums(const Matrix& matrix, int threads) {
  const Csr& csr = *matrix.pattern;
  Array<double> sums(csr.rows);
  parallel_rows(csr.rows, std::ssize(matrix.data), threads, [&](Offset row) {
    double sum = 0;
    if (matrix.kind == Values::kNone)
      sum = static_cast<double>(csr.length(row));
    else
      for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at) sum += matrix.magnitude(at);
    if (std::isinf(sum))
      throw std::invalid_argument("the weights at node " + std::to_string(row) +
                                  " add up to more than float64 holds; scale them down");
    sums[row] = sum;
  });
  return sums;
}

}  // namespace specgcn
