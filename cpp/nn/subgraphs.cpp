#include "nn/subgraphs.hpp"

#include <bit>
#include <numeric>
#include <stdexcept>

#include "runtime/random.hpp"

namespace specgcn {
namespace {

void check_rows(const Csr& csr, std::span<const Offset> rows) {
  if (std::ranges::any_of(rows, [&](Offset row) { return row < 0 || row >= csr.rows; }))
    throw std::invalid_argument("a row number is out of range");
}

void check_entries(Offset entries) {
  if (entries > INT32_MAX)
    throw std::invalid_argument("this layer takes at most 2**31 - 1 entries");
}

Matrix of_pattern(Csr csr) {
  return {std::make_shared<Pattern>(std::move(csr)), Values::kNone, {}};
}

// Numbers nodes in the order in which it meets them, by open addressing.
class Numbering {
 public:
  explicit Numbering(Offset most) : slots_(std::bit_ceil(std::uint64_t(2 * most + 1)), -1) {}

  Index operator()(Offset node) {
    for (std::uint64_t at = scramble(node);; ++at) {
      Index& slot = slots_[at & (slots_.size() - 1)];
      if (slot < 0) slot = static_cast<Index>(nodes.size()), nodes.push_back(node);
      if (nodes[slot] == node) return slot;
    }
  }

  Array<Offset> nodes;

 private:
  Array<Index> slots_;
};

}  // namespace

Array<Offset> within_reach(const Csr& csr, std::span<const Offset> rows, Offset hops) {
  check_rows(csr, rows);
  if (csr.rows != csr.columns) throw std::invalid_argument("the matrix is not square");
  std::vector<unsigned char> seen(csr.rows, 0);
  Array<Offset> queue;
  const auto visit = [&](Offset node) {
    if (!std::exchange(seen[node], 1)) queue.push_back(node);
  };
  std::ranges::for_each(rows, visit);
  for (std::size_t head = 0; hops-- > 0 && head < queue.size();)
    for (const std::size_t end = queue.size(); head < end; ++head, poll_interrupt())
      for (Offset at = csr.indptr[queue[head]]; at < csr.indptr[queue[head] + 1]; ++at)
        visit(csr.indices[at]);
  queue.clear();
  for (Offset node = 0; node < csr.rows; ++node)
    if (seen[node]) queue.push_back(node);
  return queue;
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
  return {of_pattern(std::move(taken)), std::move(sources)};
}

Rearranged transposed_pattern(const Csr& csr) {
  check_entries(csr.entries());
  Array<Index> sources(csr.entries());
  Csr flipped = transposed(
      csr, [&](Offset entry, Offset place) { sources[place] = static_cast<Index>(entry); });
  return {of_pattern(std::move(flipped)), std::move(sources)};
}

Sample sample_neighbours(const Matrix& adjacency, std::span<const Offset> targets, Offset fanout,
                         std::uint64_t seed) {
  const Csr& csr = *adjacency.pattern;
  check_rows(csr, targets);
  const Index count = static_cast<Index>(targets.size());
  Csr drawn{count, 0, Array<Offset>(count + 1, 0), {}};
  for (Index i = 0; i < count; ++i)
    drawn.indptr[i + 1] = drawn.indptr[i] + std::clamp<Offset>(fanout, 0, csr.length(targets[i]));
  drawn.indices = Array<Index>(drawn.entries());
  Array<double> weights(drawn.entries());
  Numbering number(std::min<Offset>(count + drawn.entries(), std::max(csr.rows, csr.columns)));
  for (Offset target : targets) number(target);

  std::vector<Offset> picks;
  std::vector<std::pair<Index, double>> row;
  for (Index i = 0; i < count; ++i, poll_interrupt()) {
    const Offset first = csr.indptr[targets[i]], degree = csr.length(targets[i]),
                 wanted = drawn.length(i);
    const std::uint64_t stream = scramble(seed + scramble(targets[i]));
    picks.clear();
    for (Offset last = degree - wanted; last < degree; ++last) {  // Floyd's algorithm
      const Offset pick =
          wanted == degree ? last : (scramble(stream + last) >> 32) * (last + 1) >> 32;
      const bool repeats = pick != last && std::ranges::find(picks, pick) != picks.end();
      picks.push_back(repeats ? last : pick);
    }
    row.clear();
    double total = 0;
    for (Offset pick : picks) {
      row.emplace_back(number(csr.indices[first + pick]), adjacency.magnitude(first + pick));
      total += row.back().second;
    }
    std::ranges::sort(row);
    for (Offset at = drawn.indptr[i]; const auto& [column, weight] : row)
      drawn.indices[at] = column, weights[at++] = weight / total;
  }
  drawn.columns = static_cast<Index>(number.nodes.size());
  return {{std::make_shared<Pattern>(std::move(drawn)), Values::kReal, std::move(weights)},
          std::move(number.nodes)};
}

Array<Offset> pair_nodes(const Matrix& adjacency, int threads) {
  const Csr& csr = *adjacency.pattern;
  const Array<double> degrees = row_sums(adjacency, threads);
  Array<Index> order(csr.rows), partner(csr.rows, -1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index node) { return degrees[node]; });
  for (Index node : order) {
    poll_interrupt();
    if (partner[node] >= 0) continue;
    Index choice = partner[node] = node;
    double best = 0;
    for (Offset at = csr.indptr[node]; at < csr.indptr[node + 1]; ++at) {
      const Index other = csr.indices[at];
      const double weight = adjacency.magnitude(at),
                   gain = weight / degrees[node] + weight / degrees[other];
      if (partner[other] < 0 && gain > best) best = gain, choice = other;
    }
    partner[partner[node] = choice] = node;
  }
  Array<Offset> clusters(csr.rows);
  for (Index node = 0, next = 0; node < csr.rows; ++node)
    clusters[node] = partner[node] < node ? clusters[partner[node]] : next++;
  return clusters;
}

}  // namespace specgcn
