// Each leaf of a k-d tree searches as one block, from itself outwards. In few dimensions the boxes
// rule out nearly all others, and in many it becomes a blocked search through all points.
//
// The tree holds only the sketch, in float32 if it has many axes. A sketch's distance, less what
// rounding can have added, is a lower bound, and only a point that it cannot rule out is measured
// in full. So the result is that of float64, whatever the sketch.
#pragma once

#include <cfloat>
#include <cmath>
#include <limits>

#include "points/nearest.hpp"
#include "points/tree.hpp"
#include "simd/isa.hpp"

namespace specgcn {

// Up to here a float64 sketch costs little, and tells apart the points of clusters however tight.
inline constexpr Offset kMostDoubleAxes = 5;
// In many dimensions a small box rarely rules anything out. So a subtree is scanned whole if it has
// at most axes / kAxesPerBlock blocks, up to kMostUnboxedBlocks.
inline constexpr Offset kAxesPerBlock = 6, kMostUnboxedBlocks = 8;
// From this many axes on, inner products are faster than differences. They serve a block while what
// they may lose is under this share of each seeker's limit.
inline constexpr Offset kLeastProductAxes = 12;
inline constexpr double kMostLostShare = 0.02;
// A float32 sketch is scaled to about this size, which leaves its squares the widest range.
inline constexpr int kSketchExponent = 40;

// The sketch as the tree holds it: (sketch - centre) * unit, rounded to T.
template <class T>
struct Sketch {
  const Cloud& cloud;
  double unit;

  // Whether distances in the sketch are the true ones.
  bool is_exact() const { return sizeof(T) == 8 && cloud.sketch == cloud.points; }

  // The most that a sum over the axes is off by, as a share of the sum of its terms' sizes.
  double rounding() const {
    return (cloud.axes + 8) *
           (std::numeric_limits<T>::epsilon() + 4 * DBL_EPSILON * cloud.dimensions);
  }

  T operator()(Offset row, Offset axis) const {
    const double value = cloud.sketch[row * cloud.axes + axis];
    return sizeof(T) == 8 ? value : (value - cloud.centre[axis]) * unit;
  }
};

template <class T>
double squared_length(const T* x, Offset count) {
  return kernels<T>().dot(x, x, nullptr, count);
}

// A Keeper holds what a block's seekers have found:
//   bound(seeker)               the squared distance that a point must be under
//   keep(seeker, row, square)   takes one that is
//   kTightens                   whether that can lower the bound
//   start()                     begins a block
//   finish(seeker, row)         hands on the result of the seeker with this row
template <class T, class Keeper>
class Search {
 public:
  using Node = typename Tree<T>::Node;

  Search(const Sketch<T>& sketch, const Tree<T>& tree, const Array<T>& norms, Keeper keeper)
      : cloud_(sketch.cloud),
        sketch_(sketch),
        tree_(tree),
        norms_(norms),
        keeper_(std::move(keeper)),
        coordinates_(kSeekers * cloud_.axes) {}

  void run(Offset block) {
    first_ = block * kSeekers;
    const int count = static_cast<int>(std::min<Offset>(kSeekers, cloud_.count - first_));
    by_products_ = cloud_.axes >= kLeastProductAxes;
    keeper_.start();
    for (int seeker = 0; seeker < kSeekers; ++seeker) {
      const Offset place = first_ + std::min(seeker, count - 1);
      for (Offset axis = 0; axis < cloud_.axes; ++axis)
        coordinates_[axis * kSeekers + seeker] = tree_.point(place)[axis];
      if (!sketch_.is_exact()) slack_[seeker] = rounding_near(place);
      own_norms_[seeker] = norms_[place];
      limits_[seeker] = -INFINITY;
      if (seeker < count) follow_bound(seeker);
    }
    visit(tree_.root());
    for (int seeker = 0; seeker < count; ++seeker)
      keeper_.finish(seeker, tree_.row(first_ + seeker));
  }

 private:
  const double* full(Offset place) const {
    return cloud_.points + tree_.row(place) * cloud_.dimensions;
  }

  // How far projecting and rounding can have moved this point and one near it, together.
  double rounding_near(Offset place) const {
    double moved = std::numeric_limits<T>::epsilon() *
                   std::sqrt(squared_length(tree_.point(place), cloud_.axes));
    if (cloud_.sketch != cloud_.points)
      moved += DBL_EPSILON * cloud_.dimensions * cloud_.axes * sketch_.unit *
               std::sqrt(squared_length(full(place), cloud_.dimensions));
    return 2 * moved + std::sqrt(cloud_.axes * std::numeric_limits<T>::min());
  }

  // A point that is nearer to the seeker than `square` is under this in the sketch.
  T limit_for(int seeker, double square) const {
    if (sketch_.is_exact() || square == 0) return square;
    const double reach = std::sqrt(square) * sketch_.unit + slack_[seeker];
    return reach * reach * (1 + sketch_.rounding());
  }

  void visit(Node node) {
    const Offset blocks = node.last - node.first, own = first_ / kSeekers;
    const bool holds_seekers = node.first <= own && own < node.last;
    if (!holds_seekers && !kernels_.box_is_near(seekers(), tree_.low(node), tree_.high(node)))
      return;
    if (blocks == 1 ||
        (!holds_seekers && blocks <= std::min(cloud_.axes / kAxesPerBlock, kMostUnboxedBlocks))) {
      for (Offset block = node.first; block < node.last; ++block) scan(block);
      return;
    }
    const bool left_first =
        holds_seekers ? own < node.middle() : gap(node.left()) < gap(node.right());
    visit(left_first ? node.left() : node.right());
    visit(left_first ? node.right() : node.left());
  }

  // The squared distance from the first seeker to the middle of a box, times four.
  T gap(Node node) const {
    const T *low = tree_.low(node), *high = tree_.high(node), *own = tree_.point(first_);
    T sum = 0;
    for (Offset axis = 0; axis < cloud_.axes; ++axis) {
      const T offset = low[axis] + high[axis] - 2 * own[axis];
      sum += offset * offset;
    }
    return sum;
  }

  void scan(Offset block) {
    if (block % 8 == 0) poll_interrupt();
    const Offset begin = block * kSeekers;
    const int count = static_cast<int>(std::min<Offset>(kSeekers, cloud_.count - begin));
    alignas(kCacheLine) T squares[kSeekers * kSeekers];
    std::uint32_t hits[kSeekers];
    kernels_.distances(seekers(), tree_.point(begin), &norms_[begin], count, squares, hits);
    std::uint32_t wanted = 0;
    for (int p = 0; p < count; ++p) wanted |= std::uint32_t{hits[p] != 0} << p;
    for (; wanted; wanted &= wanted - 1) {
      const int p = std::countr_zero(wanted);
      if (begin == first_) hits[p] &= ~(1u << p);
      for (std::uint32_t bits = hits[p]; bits; bits &= bits - 1) {
        const int seeker = std::countr_zero(bits);
        if (const T square = squares[p * kSeekers + seeker]; square < limits_[seeker])
          offer(seeker, begin + p, square);
      }
    }
  }

  void offer(int seeker, Offset place, double square) {
    if (!sketch_.is_exact())
      square =
          kernels<double>().squared_distance(full(first_ + seeker), full(place), cloud_.dimensions);
    if (square >= keeper_.bound(seeker)) return;
    keeper_.keep(seeker, tree_.row(place), square);
    if constexpr (Keeper::kTightens) follow_bound(seeker);
  }

  void follow_bound(int seeker) {
    limits_[seeker] = limit_for(seeker, keeper_.bound(seeker));
    if (by_products_)
      by_products_ = 4 * sketch_.rounding() * own_norms_[seeker] < kMostLostShare * limits_[seeker];
  }

  Seekers<T> seekers() const {
    return {coordinates_.data(), limits_, by_products_ ? own_norms_ : nullptr, cloud_.axes};
  }

  const TypedKernels<T>& kernels_ = kernels<T>();
  const Cloud& cloud_;
  const Sketch<T>& sketch_;
  const Tree<T>& tree_;
  const Array<T>& norms_;
  Keeper keeper_;
  Offset first_ = 0;  // the place of the first seeker
  Array<T> coordinates_;
  alignas(kCacheLine) T limits_[kSeekers], own_norms_[kSeekers];
  bool by_products_ = false;
  double slack_[kSeekers];
};

template <class T, class Keeper>
void search_blocks(const Sketch<T>& sketch, const Keeper& keeper, int threads) {
  const Cloud& cloud = sketch.cloud;
  const Tree<T> tree(cloud.count, cloud.axes, threads, sketch);
  // Squared lengths, lowered so that |x|^2 - 2 x.y + |y|^2 is a lower bound despite rounding.
  Array<T> norms(cloud.count);
  parallel_rows(cloud.count, cloud.count * cloud.axes, threads, [&](Offset place) {
    norms[place] = cloud.axes < kLeastProductAxes ? 0
                                                  : squared_length(tree.point(place), cloud.axes) *
                                                        (1 - 2 * sketch.rounding());
  });
  std::atomic<Offset> next{0};
  parallel(threads, [&](Team& team) {
    Search<T, Keeper> search(sketch, tree, norms, keeper);
    for (Offset block; (block = next++) < tree.root().last; team.poll()) search.run(block);
  });
}

inline double unit_for_float32(const Cloud& cloud) {
  double largest = 0x1p-500;
  for (Offset row = 0; row < cloud.count; ++row) {
    double of_row = 0;
    for (Offset axis = 0; axis < cloud.axes; ++axis)
      of_row += std::abs(cloud.sketch[row * cloud.axes + axis] - cloud.centre[axis]);
    largest = std::max(largest, of_row);
  }
  return std::ldexp(1.0, kSketchExponent - std::ilogb(largest));
}

// Each thread gets a copy of `keeper`.
template <class Keeper>
void search(const Cloud& cloud, const Keeper& keeper, int threads) {
  if (cloud.axes <= kMostDoubleAxes)
    search_blocks<double>({cloud, 1}, keeper, threads);
  else
    search_blocks<float>({cloud, unit_for_float32(cloud)}, keeper, threads);
}

}  // namespace specgcn
