// Orders of the nodes in which neighbours lie close together, so that gathers hit the cache.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "sparse/communities.hpp"

namespace specgcn {

// Signal rows that the simulated cache holds: about an L2 of 128-byte rows.
constexpr Offset kCachedRows = 4096;
// Another order scatters the moves into and out of panels, so it must have this many times fewer
// misses. A large graph asks for less, since a breadth-first order also lets it run in waves.
constexpr double kGainIfSmall = 1.5, kGainIfLarge = 1.02;
// Each row misses once in any order. With few more than that, communities have nothing to gain, and
// they must gain this much to make up for the waves that they rule out.
constexpr double kFewMisses = 3, kGainOfCommunities = 1.1;
constexpr Offset kLargeRows = 8 * kCachedRows;

inline Array<Index> given_order(const Csr& csr) {
  Array<Index> order(csr.rows);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// For loops over the rows order[i], up to `end`: fetches the next ones, and lets Ctrl-C in.
inline void look_ahead(const Csr& csr, const Array<Index>& order, Offset i, Offset end) {
  if (i + 16 < end) __builtin_prefetch(&csr.indptr[order[i + 16]]);
  if (i + 8 < end) __builtin_prefetch(csr.neighbours(order[i + 8]).data());
  if (i % 4096 == 0) poll_interrupt();
}

// Each component from its first node in `starts`, level by level, as in Cuthill and McKee's order.
// The rows that read ghosts make the first level of all.
template <class Nodes>
Array<Index> breadth_first(const Csr& csr, const Nodes& starts) {
  Array<Index> queue(csr.rows + Offset{1});
  std::vector<unsigned char> seen(csr.rows, 0);
  seen.resize(csr.columns, 1);
  Offset head = 0, tail = 0;
  const auto push = [&](Index node) {  // without a branch, which would be unpredictable
    queue[tail] = node;
    tail += !seen[node];
    seen[node] = 1;
  };
  for (Index row = 0; row < csr.rows && csr.columns > csr.rows; ++row)
    if (csr.reads_ghosts(row)) push(row);
  for (auto start = starts.begin(); tail < csr.rows;) {
    if (head == tail) push(*start++);
    for (; head < tail && tail < csr.rows; ++head) {
      look_ahead(csr, queue, head, tail);
      for (Index neighbour : csr.neighbours(queue[head])) push(neighbour);
    }
  }
  queue.pop_back();
  return queue;
}

// Gathers that miss a first-in, first-out cache during one product in this order.
inline Offset count_misses(const Csr& csr, const Array<Index>& order) {
  Array<Offset> fetched_at(csr.rows, -kCachedRows - 1);
  Offset misses = 0;
  for (Offset i = 0; i < csr.rows; ++i) {
    look_ahead(csr, order, i, csr.rows);
    for (Index neighbour : csr.neighbours(order[i])) {
      const Offset age = misses - fetched_at[neighbour], miss = age > kCachedRows;
      fetched_at[neighbour] += miss * age;
      misses += miss;
    }
  }
  return misses;
}

// The given order, a breadth-first one or that of communities, whichever a simulated cache prefers.
// If there are ghosts, the rows that read them come first.
inline LocalOrder thorough_order(const Csr& csr) {
  Array<Index> best = given_order(csr);
  if (csr.columns > csr.rows) return {breadth_first(csr, best)};
  if (csr.rows <= kCachedRows) return {best};
  // The second search starts where the first ended, on the rim, so its levels are narrower.
  Array<Index> levels = breadth_first(csr, best);
  std::ranges::reverse(levels);
  const Offset as_given = count_misses(csr, best);
  Offset fewest = as_given;
  const auto consider = [&](Array<Index> order, double least_gain) {
    const Offset misses = count_misses(csr, order);
    if (misses * least_gain < fewest) fewest = misses, best = std::move(order);
  };
  consider(breadth_first(csr, levels), csr.rows < kLargeRows ? kGainIfSmall : kGainIfLarge);
  if (fewest > kFewMisses * csr.rows) consider(community_order(csr, best), kGainOfCommunities);
  return {std::move(best), 2 * fewest < as_given};
}

// In a sample of the rows, the mean share of neighbours whose number is over `distance` away.
inline double far_share(const Csr& csr, Offset distance) {
  constexpr Offset kSamples = 256;
  double shares = 0, rows = 0;
  for (Offset row = 0; row < csr.rows; row += csr.rows / kSamples + 1, ++rows) {
    const auto is_far = [&](Index neighbour) { return std::abs(neighbour - row) > distance; };
    shares +=
        std::ranges::count_if(csr.neighbours(row), is_far) / std::max(1.0 * csr.length(row), 1.0);
  }
  return shares / std::max(rows, 1.0);
}

// The same choice as thorough_order's, at a fraction of the cost: from a sample and a single
// search. A graph with hubs keeps its order, since no other has much locality.
inline Array<Index> quick_order(const Csr& csr) {
  const Array<Index> given = given_order(csr);
  const auto is_hub = [&](Index row) { return csr.length(row) > kLongestPlainRow; };
  const bool is_scattered = csr.rows >= kLargeRows / 2 && far_share(csr, kCachedRows) > 1.0 / 3 &&
                            std::ranges::none_of(given, is_hub);
  return is_scattered || csr.columns > csr.rows ? breadth_first(csr, given) : given;
}

}  // namespace specgcn
