// The neighbours that GraphSAGE trains on.
#pragma once

#include <bit>

#include "runtime/random.hpp"
#include "sparse/matrix.hpp"

namespace specgcn {

// Numbers nodes in the order in which it meets them, by open addressing.
class Numbering {
 public:
  explicit Numbering(Offset most) : cells_(std::bit_ceil(std::uint64_t(2 * most + 1)), -1) {}

  Index operator()(Offset node) {
    for (std::uint64_t at = scramble(node);; ++at) {
      Index& cell = cells_[at & (cells_.size() - 1)];
      if (cell < 0) cell = static_cast<Index>(nodes.size()), nodes.push_back(node);
      if (nodes[cell] == node) return cell;
    }
  }

  Array<Offset> nodes;

 private:
  Array<Index> cells_;
};

// The matrix of the mean, whose rows sum to 1 or are empty, and the nodes of its columns: the
// targets, then their other sampled neighbours.
using Sample = std::pair<Matrix, Array<Offset>>;

// At most `fanout` distinct neighbours of each of the distinct `targets`, uniformly. A node's draw
// depends on the seed and the node alone, and the cost on nothing but the sample's size.
inline Sample sample_neighbours(const Matrix& adjacency, std::span<const Offset> targets,
                                Offset fanout, std::uint64_t seed) {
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
  return {Matrix{std::make_shared<Pattern>(std::move(drawn)), Values::kReal, std::move(weights)},
          std::move(number.nodes)};
}

}  // namespace specgcn
