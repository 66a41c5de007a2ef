// An order that keeps each community together, and each community within it.
//
// This is Louvain's method (Blondel et al. 2008), cut short: a cache needs nodes near their
// neighbours, and not the last few percent of modularity.
#pragma once

#include <algorithm>
#include <numeric>

#include "sparse/traversal.hpp"

namespace specgcn {

class Communities {
 public:
  // Nodes move, and ties are broken, in the order of `nodes`. Empty `weights` are ones.
  Communities(const Csr& csr, const Array<float>& weights, const Array<Index>& nodes)
      : csr_(csr),
        weights_(weights),
        nodes_(nodes),
        label_(csr.rows),
        pull_(csr.rows, 0),
        met_(csr.rows + Offset{1}) {
    std::iota(label_.begin(), label_.end(), 0);
  }

  Array<Index> order() {
    move_nodes();
    const Index count = number_communities();
    Array<Index> communities(count);
    std::iota(communities.begin(), communities.end(), 0);
    Array<Index> members = members_of(communities);
    if (count > kLeastShrinking * csr_.rows) return members;
    Array<float> weights;
    const Csr coarse = contracted(members, count, weights);
    return members_of(Communities(coarse, weights, communities).order());
  }

 private:
  static constexpr int kPasses = 3;
  // A level that keeps more than this share of its nodes is the last.
  static constexpr double kLeastShrinking = 0.8;

  float weight(Offset entry) const { return weights_.empty() ? 1 : weights_[entry]; }

  // Adds a node's edges to the pull of each community, and lists those that are new in `met_`.
  void meet_neighbours(Index node, Offset& met, bool with_loop) {
    if (node % 4096 == 0) poll_interrupt();
    for (Offset entry = csr_.indptr[node]; entry < csr_.indptr[node + 1]; ++entry) {
      if (csr_.indices[entry] == node && !with_loop) continue;
      const Index community = met_[met] = label_[csr_.indices[entry]];
      met += pull_[community] == 0;
      pull_[community] += weight(entry);
    }
  }

  // Each node joins the community that pulls at it most, beyond what its size would by chance.
  void move_nodes() {
    Array<double> degree(csr_.rows, 0);
    for (Index node = 0; node < csr_.rows; ++node)
      for (Offset entry = csr_.indptr[node]; entry < csr_.indptr[node + 1]; ++entry)
        degree[node] += weight(entry);
    Array<double> volume(degree.begin(), degree.end());
    const double total = std::accumulate(degree.begin(), degree.end(), 1.0);
    for (int pass = 0; pass < kPasses; ++pass) {
      for (Index node = 0; node < csr_.rows; ++node) {
        Offset met = 0;
        meet_neighbours(node, met, false);
        Index best = label_[node];
        volume[best] -= degree[node];
        const double chance = degree[node] / total;
        double most = pull_[best] - chance * volume[best];
        for (Index community : std::span(met_.data(), met)) {
          const double gain = std::exchange(pull_[community], 0) - chance * volume[community];
          if (gain > most) most = gain, best = community;
        }
        volume[label_[node] = best] += degree[node];
      }
    }
  }

  // Numbers them from 0, by their first nodes.
  Index number_communities() {
    Array<Index> number(csr_.rows, -1);
    Index count = 0;
    for (Index node : nodes_) {
      if (number[label_[node]] < 0) number[label_[node]] = count++;
      label_[node] = number[label_[node]];
    }
    return count;
  }

  // The nodes of each of these communities in turn.
  Array<Index> members_of(const Array<Index>& communities) const {
    Array<Index> next(communities.size(), 0), members(csr_.rows);
    for (Index community : label_) ++next[community];
    Index place = 0;
    for (Index community : communities) place += std::exchange(next[community], place);
    for (Index node : nodes_) members[next[label_[node]]++] = node;
    return members;
  }

  // The graph whose nodes are the communities. Its rows are not sorted.
  Csr contracted(const Array<Index>& members, Index count, Array<float>& weights) {
    Csr coarse{count, count, Array<Offset>(count + Offset{1}, 0), Array<Index>(csr_.entries())};
    weights = Array<float>(csr_.entries());
    Offset place = 0, i = 0;
    for (Index community = 0; community < count; coarse.indptr[++community] = place) {
      Offset met = 0;
      for (; i < csr_.rows && label_[members[i]] == community; ++i)
        meet_neighbours(members[i], met, true);
      for (Index other : std::span(met_.data(), met)) {
        coarse.indices[place] = other;
        weights[place++] = std::exchange(pull_[other], 0);
      }
    }
    return coarse;
  }

  const Csr& csr_;
  const Array<float>& weights_;
  const Array<Index>& nodes_;
  Array<Index> label_;
  Array<float> pull_;
  Array<Index> met_;
};

// `nodes` is the order that is kept within a community, and roughly among them.
inline Array<Index> community_order(const Csr& csr, const Array<Index>& nodes) {
  return Communities(csr, {}, nodes).order();
}

}  // namespace specgcn
