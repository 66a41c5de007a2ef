// The part of a graph that some rows need. Beyond the entries that it visits, a call costs one bit
// for each node, so a mini-batch does not slow down as the graph grows.
#pragma once

#include <bit>
#include <optional>

#include "sparse/by_rows.hpp"
#include "sparse/operator.hpp"

namespace specgcn {

class NodeSet {
 public:
  explicit NodeSet(Index nodes) : words_(ceil_div(nodes, 64), 0) {}

  bool has(Offset node) const { return words_[node >> 6] >> (node & 63) & 1; }
  void insert(Offset node) { words_[node >> 6] |= std::uint64_t{1} << (node & 63); }

  // The members that share this node's word and come before it.
  int just_before(Offset node) const {
    return std::popcount(words_[node >> 6] & ~(~std::uint64_t{0} << (node & 63)));
  }

  void write_ascending(Offset* out) const {
    for (Offset at = 0; at < std::ssize(words_); ++at)
      for (std::uint64_t word = words_[at]; word; word &= word - 1)
        *out++ = 64 * at + std::countr_zero(word);
  }

 private:
  Array<std::uint64_t> words_;
};

// The rows that `rows` reach in at most `hops` steps along the entries, in ascending order.
inline Array<Offset> within_reach(const Csr& csr, std::span<const Offset> rows, Offset hops) {
  check_rows(csr, rows);
  if (csr.rows != csr.columns) throw std::invalid_argument("the matrix is not square");
  NodeSet seen(csr.rows);
  Array<Offset> queue;
  const auto visit = [&](Offset node) {
    if (!seen.has(node)) seen.insert(node), queue.push_back(node);
  };
  std::ranges::for_each(rows, visit);
  for (std::size_t head = 0; hops-- > 0 && head < queue.size();)
    for (const std::size_t end = queue.size(); head < end; ++head, poll_interrupt())
      std::ranges::for_each(csr.neighbours(queue[head]), visit);
  seen.write_ascending(queue.data());
  return queue;
}

// factor M[rows][:, columns] for a real operator M. The columns ascend; without them it takes all.
inline Matrix block_of(const Operator& op, double factor, std::span<const Offset> rows,
                       std::optional<std::span<const Offset>> columns, int threads) {
  const Csr& csr = op.pattern();
  check_rows(csr, rows);
  if (op.weights->kind == Values::kComplex || std::ssize(rows) > INT32_MAX)
    throw std::invalid_argument("a block needs a real operator, and at most 2**31 - 1 rows");
  NodeSet kept(columns ? csr.columns : 0);
  Array<Index> first_of_word(columns ? ceil_div(csr.columns, 64) : 0);
  const Offset count = columns ? std::ssize(*columns) : csr.columns;
  for (Offset i = count - 1, later = csr.columns; columns && i >= 0; later = (*columns)[i--]) {
    const Offset column = (*columns)[i];
    if (column < 0 || column >= later) throw std::invalid_argument("the columns must ascend");
    kept.insert(column);
    first_of_word[column >> 6] = static_cast<Index>(i);
  }
  Offset entries = 0;
  for (Offset row : rows) entries += csr.length(row);

  const Outline outline{static_cast<Index>(rows.size()), static_cast<Index>(count), 4 * entries,
                        Values::kReal};
  return matrix_by_rows(outline, threads, [&, entry = Entries<double>(op)](Offset i, auto emit) {
    const Offset row = rows[i];
    const auto renumbered = [&](Offset column, double value) {
      if (!columns)
        emit(column, factor * value);
      else if (kept.has(column))
        emit(first_of_word[column >> 6] + kept.just_before(column), factor * value);
    };
    with_diagonal(row, op.diagonal_at(row), renumbered, [&](auto pass) {
      for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at)
        pass(csr.indices[at], entry(row, csr.indices[at], at));
    });
  });
}

}  // namespace specgcn
