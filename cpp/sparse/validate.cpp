// The gate for CSR arrays. Everything behind it trusts the indices.
//
// Each check reads our own copy, so another thread that edits the caller's arrays cannot undo it.
#include <cmath>
#include <sstream>

#include "sparse/edge_list.hpp"

namespace specgcn {
namespace {

template <class V>
constexpr bool kIsComplex = std::is_same_v<V, Complex>;
template <class V>
using Wide = std::conditional_t<kIsComplex<V>, Complex, double>;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

bool is_allowed(double value, Checks checks) {
  return std::isfinite(value) & !(checks.non_negative & (value < 0));
}
bool is_allowed(Complex value, Checks) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

template <class V>
void check_value(V value, Offset row, Offset column, Checks checks) {
  if (is_allowed(value, checks)) return;
  if (checks.transposed) std::swap(row, column);
  if (checks.non_negative)
    refuse("edge (", row, ", ", column, ") has weight ", value,
           "; weights must be finite and not negative");
  refuse("entry (", row, ", ", column, ") is ", value, "; a matrix must be finite");
}

template <class I, class V>
Array<Offset> checked_indptr(const RawCsr<I, V>& raw) {
  if (std::min(raw.rows, raw.columns) < 0 || std::max(raw.rows, raw.columns) > INT32_MAX)
    refuse("the shape (", raw.rows, ", ", raw.columns, ") is past the limit of 2**31 - 1 nodes");
  if (std::ssize(raw.indptr) != raw.rows + 1)
    refuse("indptr has length ", raw.indptr.size(), ", but the shape needs ", raw.rows + 1);
  Array<Offset> indptr(raw.indptr.size());
  std::ranges::copy(raw.indptr, indptr.begin());
  if (indptr[0] != 0) refuse("indptr[0] is ", indptr[0], ", not 0");
  if (const auto drop = std::ranges::is_sorted_until(indptr); drop != indptr.end())
    refuse("indptr decreases from ", drop[-1], " to ", *drop, " at indptr[", drop - indptr.begin(),
           "]");
  if (indptr.back() > std::min(std::ssize(raw.indices), std::ssize(raw.data)))
    refuse("indptr ends at ", indptr.back(), ", but indices has length ", raw.indices.size(),
           " and data ", raw.data.size());
  return indptr;
}

// Copies the columns, and says whether all were in range and rose within each row. To stay a flat
// loop, it counts every place where they do not rise, and takes away those where a row starts.
template <class I>
bool copy_columns(std::span<const I> columns, Csr& csr, int threads) {
  std::atomic<bool> clean{true};
  parallel_row_blocks(csr.rows, csr.entries(), threads, [&](Offset first, Offset last) {
    const Offset begin = csr.indptr[first], end = csr.indptr[last];
    const std::make_unsigned_t<I> limit = csr.columns;
    Index* indices = csr.indices.data();
    int outside = 0;
    for (Offset at = begin; at < end; ++at) {
      const I column = columns[at];
      outside |= static_cast<std::make_unsigned_t<I>>(column) >= limit;
      indices[at] = static_cast<Index>(column);
    }
    Offset falls = 0;
    for (Offset at = begin + 1; at < end; ++at) falls += indices[at] <= indices[at - 1];
    for (Offset row = first + 1; row < last; ++row)
      if (const Offset at = csr.indptr[row]; at > begin && csr.length(row) > 0)
        falls -= indices[at] <= indices[at - 1];
    if (outside || falls) clean = false;
  });
  return clean;
}

template <class V>
bool are_all_ones(const V* values, Offset count, int threads) {
  return !kIsComplex<V> &&
         holds_for_all(count, threads, [=](Offset at) { return values[at] == V{1}; });
}

// The slow way: sorts each row, adds repeats, drops zeros, and names the first bad entry.
template <class I, class V>
Matrix cleaned(const RawCsr<I, V>& raw, Checks checks, Csr listed, int threads) {
  for (Offset row = 0, at = 0; row < listed.rows; ++row) {
    for (; at < listed.indptr[row + 1]; ++at) {
      const Offset column = raw.indices[at];
      if (column < 0 || column >= listed.columns)
        refuse(checks.transposed ? "column " : "row ", row, " has the ",
               checks.transposed ? "row" : "column", " index ", column, " at indices[", at,
               "], out of range for size ", listed.columns);
      listed.indices[at] = static_cast<Index>(column);
    }
  }
  auto [matrix, entries] = pattern_of_rows(std::move(listed), threads);
  const Csr& csr = *matrix.pattern;
  matrix.kind = kIsComplex<V> ? Values::kComplex : Values::kReal;
  matrix.data.assign(csr.entries() * matrix.parts(), 0);
  auto* values = reinterpret_cast<Wide<V>*>(matrix.data.data());
  for (Offset at = 0; at < std::ssize(entries); ++at) values[entries[at]] += raw.data[at];
  for (Offset row = 0, at = 0; row < csr.rows; ++row)
    for (; at < csr.indptr[row + 1]; ++at) check_value(values[at], row, csr.indices[at], checks);
  return tidied(std::move(matrix), threads);
}

}  // namespace

template <class I, class V>
Matrix validated(const RawCsr<I, V>& raw, Checks checks, int threads) {
  Csr csr{static_cast<Index>(raw.rows), static_cast<Index>(raw.columns), checked_indptr(raw), {}};
  csr.indices = Array<Index>(csr.entries());
  if (copy_columns(raw.indices, csr, threads)) {
    if (are_all_ones(raw.data.data(), csr.entries(), threads)) return unweighted(std::move(csr));
    Array<double> data(csr.entries() * sizeof(Wide<V>) / sizeof(double));
    const auto copy_if_clean = [&, values = reinterpret_cast<Wide<V>*>(data.data())](Offset at) {
      const Wide<V> value = values[at] = raw.data[at];
      return int{is_allowed(value, checks)} & (value != 0.0);
    };
    if (holds_for_all(csr.entries(), threads, copy_if_clean))
      return {std::make_shared<Pattern>(std::move(csr)),
              kIsComplex<V> ? Values::kComplex : Values::kReal, std::move(data)};
  }
  return cleaned(raw, checks, std::move(csr), threads);
}

template Matrix validated(const RawCsr<std::int32_t, float>&, Checks, int);
template Matrix validated(const RawCsr<std::int64_t, float>&, Checks, int);
template Matrix validated(const RawCsr<std::int32_t, double>&, Checks, int);
template Matrix validated(const RawCsr<std::int64_t, double>&, Checks, int);
template Matrix validated(const RawCsr<std::int32_t, Complex>&, Checks, int);
template Matrix validated(const RawCsr<std::int64_t, Complex>&, Checks, int);

}  // namespace specgcn
