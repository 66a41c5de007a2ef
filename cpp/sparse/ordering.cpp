#include "sparse/ordering.hpp"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <span>

#include "runtime/tune.hpp"

namespace specgcn {
namespace {

// Signal rows that the simulated cache holds: about an L2 of 128-byte rows.
constexpr Offset kCachedRows = 4096;
// Rounds of label propagation, and the most neighbours that vote in one. More find slightly better
// communities and delay the plan.
#define kLabelRounds int(tune("T_ROUNDS", 3))
#define kVoters Offset(tune("T_VOTERS", 32))

std::span<const Index> neighbours(const Csr& csr, Index node) {
  return {csr.indices.data() + csr.indptr[node], static_cast<std::size_t>(csr.length(node))};
}

// Each component from its first node in `starts`, level by level, as in Cuthill and McKee's order.
template <class Nodes>
Array<Index> breadth_first(const Csr& csr, const Nodes& starts) {
  Array<Index> queue(csr.rows + Offset{1});
  std::vector<unsigned char> seen(csr.rows, 0);
  Offset head = 0, tail = 0;
  const auto push = [&](Index node) {  // without a branch, which would be unpredictable
    queue[tail] = node;
    tail += !seen[node];
    seen[node] = 1;
  };
  for (Index start : starts) {
    for (push(start); head < tail && tail < csr.rows; ++head) {
      if (head + 8 < tail) __builtin_prefetch(&csr.indptr[queue[head + 8]]);
      if (head + 4 < tail) __builtin_prefetch(neighbours(csr, queue[head + 4]).data());
      if (head % 4096 == 0) poll_interrupt();
      for (Index neighbour : neighbours(csr, queue[head])) push(neighbour);
    }
  }
  queue.pop_back();
  return queue;
}

// Label propagation: each node in turn joins the community that most of its neighbours are in.
// Communities, and the nodes within each, keep the order in which `order` meets them.
Array<Index> by_community(const Csr& csr, const Array<Index>& order) {
  Array<Index> label = inverse_order(order), votes(csr.rows, 0);
  std::vector<Index> ballots(2 * kVoters);
  const Offset voters = kVoters;
  for (int round = 0; round < kLabelRounds; ++round) {
    for (Index node = 0; node < csr.rows; ++node) {
      if (node % 4096 == 0) poll_interrupt();
      const auto around = neighbours(csr, node);
      const Offset stride = std::max<Offset>(1, std::ssize(around) / voters);
      Offset cast = 0, best = label[node];
      for (Offset i = round % stride; i < std::ssize(around); i += stride) {
        const Index ballot = ballots[cast++] = label[around[i]];
        best = std::max(best, Offset{++votes[ballot]} << 32 | ballot);
      }
      label[node] = static_cast<Index>(best);
      while (cast > 0) votes[ballots[--cast]] = 0;
    }
  }
  Array<Index> starts = std::move(votes), grouped(csr.rows);
  for (Index community : label) ++starts[community];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  for (Index node : order) grouped[starts[label[node]]++] = node;
  return grouped;
}

// Gathers that miss a first-in, first-out cache during one product in this order.
Offset count_misses(const Csr& csr, const Array<Index>& order) {
  Array<Offset> fetched_at(csr.rows, -kCachedRows - 1);
  Offset misses = 0;
  for (Index node : order) {
    for (Index neighbour : neighbours(csr, node)) {
      const Offset age = misses - fetched_at[neighbour], miss = age > kCachedRows;
      fetched_at[neighbour] += miss * age;
      misses += miss;
    }
  }
  return misses;
}

}  // namespace

Array<Index> inverse_order(const Array<Index>& order) {
  Array<Index> position(order.size());
  for (Index i = 0; i < std::ssize(order); ++i) position[order[i]] = i;
  return position;
}

Array<Index> local_order(const Csr& csr, int) {
  Array<Index> given(csr.rows);
  std::iota(given.begin(), given.end(), 0);
  const int forced = int(tune("T_ORDER", -1));
  if (forced == 0 || csr.rows <= kCachedRows) return given;
  Array<Index> levels = breadth_first(csr, given);
  std::ranges::reverse(levels);
  levels = breadth_first(csr, levels);
  if (forced == 1) return levels;
  Array<Index> communities = by_community(csr, levels);
  if (forced == 2) return communities;
  if (forced == 3) return by_community(csr, given);
  const Offset a = count_misses(csr, given), b = count_misses(csr, levels),
               c = count_misses(csr, communities);
  if (tune("T_VERBOSE", 0))
    std::printf("n %d nnz %ld given %ld bfs %ld comm %ld\n", csr.rows, csr.entries(), a, b, c);
  if (a <= 1.02 * std::min(b, c)) return given;
  return b <= 1.2 * c ? levels : communities;
}

}  // namespace specgcn
