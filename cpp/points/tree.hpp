// A k-d tree whose leaves are blocks of kSeekers points. Each node keeps the box around its points.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/parallel.hpp"
#include "simd/kernels.hpp"

namespace specgcn {

template <class T>
class Tree {
 public:
  // The blocks [first, last). Nodes are numbered depth first.
  struct Node {
    Offset number, first, last;

    Offset middle() const { return (first + last) / 2; }
    Node left() const { return {number + 1, first, middle()}; }
    Node right() const { return {number + 2 * (middle() - first), middle(), last}; }
  };

  // coordinate(row, axis) gives the points.
  template <class Coordinate>
  Tree(Index count, Offset axes, int threads, Coordinate coordinate)
      : count_(count),
        axes_(axes),
        keyed_(count),
        points_(count * axes),
        boxes_(4 * root().last * axes) {
    for (Index row = 0; row < count; ++row) keyed_[row].row = row;
    // Level by level until there are enough branches to share.
    std::vector<Node> branches{root()}, above;
    while (std::ssize(branches) < 4 * threads && branches[0].last >= 2 * kLeastSharedBlocks) {
      std::vector<Node> next;
      parallel_blocks(std::ssize(branches), 1, threads,
                      [&](Offset i, Offset) { split(branches[i], coordinate); });
      for (Node node : branches)
        above.push_back(node), next.push_back(node.left()), next.push_back(node.right());
      branches = std::move(next);
    }
    parallel_blocks(std::ssize(branches), 1, threads,
                    [&](Offset i, Offset) { build(branches[i], coordinate); });
    for (; !above.empty(); above.pop_back()) join_boxes(above.back());
  }

  Node root() const { return {0, 0, ceil_div(count_, kSeekers)}; }
  // A node holds the places [begin, end).
  Offset begin(Node node) const { return node.first * kSeekers; }
  Offset end(Node node) const { return std::min<Offset>(node.last * kSeekers, count_); }
  Index row(Offset place) const { return keyed_[place].row; }
  const T* point(Offset place) const { return &points_[place * axes_]; }
  const T* low(Node node) const { return &boxes_[2 * node.number * axes_]; }
  const T* high(Node node) const { return low(node) + axes_; }

 private:
  static constexpr Offset kLeastSharedBlocks = 4;
  // Points that choose the axis of a split.
  static constexpr Offset kSamples = 16;

  // Halves a node along the axis on which a sample of its points varies most.
  template <class Coordinate>
  void split(Node node, Coordinate coordinate) {
    poll_interrupt();
    Keyed *const first = keyed_.data() + begin(node), *const last = keyed_.data() + end(node);
    const auto sample = [&](Offset i) { return first[(last - first) * i / kSamples].row; };
    std::vector<double> sums(2 * axes_);
    for (Offset i = 1; i < kSamples; ++i) {
      const Index row = sample(i), origin = sample(0);
      for (Offset axis = 0; axis < axes_; ++axis) {
        const double offset = coordinate(row, axis) - coordinate(origin, axis);
        sums[axis] += offset, sums[axes_ + axis] += offset * offset;
      }
    }
    for (Offset axis = 0; axis < axes_; ++axis)
      sums[axis] = sums[axes_ + axis] - sums[axis] * sums[axis] / kSamples;
    const Offset axis = std::max_element(sums.begin(), sums.begin() + axes_) - sums.begin();
    for (Keyed* at = first; at < last; ++at) at->key = coordinate(at->row, axis);
    std::ranges::nth_element(first, keyed_.data() + begin(node.right()), last, {}, &Keyed::key);
  }

  template <class Coordinate>
  void build(Node node, Coordinate coordinate) {
    if (node.last - node.first > 1) {
      split(node, coordinate);
      build(node.left(), coordinate);
      build(node.right(), coordinate);
      return join_boxes(node);
    }
    for (Offset place = begin(node); place < end(node); ++place) {
      const Index source = row(place);
      for (Offset axis = 0; axis < axes_; ++axis)
        points_[place * axes_ + axis] = coordinate(source, axis);
      widen(node, point(place), point(place), place == begin(node));
    }
  }

  void join_boxes(Node node) {
    widen(node, low(node.left()), high(node.left()), true);
    widen(node, low(node.right()), high(node.right()), false);
  }

  void widen(Node node, const T* least, const T* most, bool is_new) {
    T* box = &boxes_[2 * node.number * axes_];
    for (Offset axis = 0; axis < axes_; ++axis) {
      box[axis] = is_new ? least[axis] : std::min(box[axis], least[axis]);
      box[axes_ + axis] = is_new ? most[axis] : std::max(box[axes_ + axis], most[axis]);
    }
  }

  struct Keyed {
    T key;
    Index row;
  };

  const Index count_;
  const Offset axes_;
  Array<Keyed> keyed_;
  Array<T> points_, boxes_;
};

}  // namespace specgcn
