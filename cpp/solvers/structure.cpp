#include "solvers/structure.hpp"

#include <limits>
#include <numeric>

namespace specgcn {
namespace {

constexpr int kTrunk = -1, kBranches = 8;
// A subtree with more than this share of the work has its root in the trunk.
constexpr double kLargestShare = 0.2;
// Sharing pays from this much work on, unless the trunk has more than this share of it.
constexpr double kLeastWork = 4e5, kMostInTrunk = 0.6;
// What a supernode costs beside its entries.
constexpr double kSupernodeCost = 12;

// The branch of each supernode, or nothing. `work` gets that of each branch.
Array<int> branch_numbers(const Structure& at, std::vector<double>& work) {
  const Index count = at.supernodes();
  const double total = static_cast<double>(at.value_starts.back()) + kSupernodeCost * count;
  if (total < kLeastWork) return {};
  Array<Index> holder(at.firsts.back()), parent(count, -1);
  for (Index i = 0; i < count; ++i)
    std::fill(holder.begin() + at.firsts[i], holder.begin() + at.firsts[i + 1], i);
  Array<double> subtree(count, 0);
  for (Index i = 0; i < count; ++i) {
    subtree[i] += static_cast<double>(at.value_starts[i + 1] - at.value_starts[i]) + kSupernodeCost;
    if (at.row_starts[i] == at.row_starts[i + 1]) continue;
    parent[i] = holder[at.rows[at.row_starts[i]]];
    subtree[parent[i]] += subtree[i];
  }
  Array<int> numbers(count);
  double shared = 0;
  for (Index i = count; i-- > 0;) {
    if (subtree[i] > kLargestShare * total) {
      numbers[i] = kTrunk;
    } else if (parent[i] >= 0 && numbers[parent[i]] != kTrunk) {
      numbers[i] = numbers[parent[i]];
    } else {
      numbers[i] = static_cast<int>((shared + subtree[i] / 2) / total * kBranches);
      work[numbers[i]] += subtree[i];
      shared += subtree[i];
    }
  }
  return total - shared > kMostInTrunk * total ? Array<int>() : numbers;
}

}  // namespace

void Structure::divide() {
  std::vector<double> work(kBranches, 0);
  const Array<int> numbers = branch_numbers(*this, work);
  if (numbers.empty() || std::ssize(order) > std::numeric_limits<Index>::max() / (kBranches + 1)) {
    trunk = {{0, supernodes()}};
    return;
  }
  std::vector<int> rank(kBranches, 0);
  for (int i = 0; i < kBranches; ++i)
    for (int j = 0; j < kBranches; ++j) rank[i] += std::pair(work[j], j) > std::pair(work[i], i);

  branches.resize(kBranches);
  Array<Index> in_trunk(firsts.back(), -1);
  for (Index i = 0; i < supernodes(); ++i) {
    Runs& runs = numbers[i] == kTrunk ? trunk : branches[rank[numbers[i]]];
    if (runs.empty() || runs.back().end != i) runs.push_back({i, i});
    ++runs.back().end;
    for (Index row = firsts[i]; row < firsts[i + 1] && numbers[i] == kTrunk; ++row)
      in_trunk[row] = static_cast<Index>(trunk_rows.size()), trunk_rows.push_back(row);
  }
  rows_or_copies = Array<Index>(rows.size());
  parallel_rows(supernodes(), std::ssize(rows), 0, [&](Offset i) {
    const bool is_branch = numbers[i] != kTrunk;
    const Offset first = is_branch ? order.size() + rank[numbers[i]] * trunk_rows.size() : 0;
    for (Offset at = row_starts[i]; at < row_starts[i + 1]; ++at) {
      const Index place = is_branch ? in_trunk[rows[at]] : -1;
      rows_or_copies[at] = place < 0 ? rows[at] : static_cast<Index>(first + place);
    }
  });
}

}  // namespace specgcn
