#include "points/nearest.hpp"

#include "points/search.hpp"

namespace specgcn {
namespace {

// Beyond this many neighbours, shifting a sorted list costs more than sifting a heap.
constexpr Index kLongestSortedList = 48;
// What a search within a radius is taken to find for each point, to choose its threads.
constexpr int kUsualNeighbours = 16;

struct Found {
  double square;
  Index row;
};

// Keeps each seeker's best k, as a heap with the farthest first.
class Nearest {
 public:
  static constexpr bool kTightens = true;

  Nearest(Index k, double* squares, Index* rows)
      : k_(k), squares_(squares), rows_(rows), found_(kSeekers * k_) {}

  void start() { std::ranges::fill(found_, Found{INFINITY, 0}); }
  double bound(int seeker) const { return found_[seeker * k_].square; }

  // A short list is kept sorted, which is also a heap, and has fewer branches to mispredict.
  void keep(int seeker, Index row, double square) {
    Found* const list = &found_[seeker * k_];
    Offset i = 0;
    if (k_ <= kLongestSortedList) {
      for (; i + 1 < k_ && list[i + 1].square > square; ++i) list[i] = list[i + 1];
    } else {
      for (Offset child; (child = 2 * i + 1) < k_; list[i] = list[child], i = child) {
        child += child + 1 < k_ && list[child + 1].square > list[child].square;
        if (list[child].square <= square) break;
      }
    }
    list[i] = {square, row};
  }

  void finish(int seeker, Index row) {
    for (Offset i = 0; i < k_; ++i) {
      squares_[row * k_ + i] = found_[seeker * k_ + i].square;
      rows_[row * k_ + i] = found_[seeker * k_ + i].row;
    }
  }

 private:
  const Offset k_;
  double* const squares_;
  Index* const rows_;
  std::vector<Found> found_;
};

// Each point's finds, in a list of its own until all lengths are known.
using Lists = std::vector<std::vector<Found>>;

// Keeps all that are under one bound.
class Within {
 public:
  static constexpr bool kTightens = false;

  Within(double bound, Lists& lists) : bound_(bound), lists_(lists) {}

  void start() {
    for (auto& list : found_) list.clear();
  }
  double bound(int) const { return bound_; }
  void keep(int seeker, Index row, double square) { found_[seeker].push_back({square, row}); }

  void finish(int seeker, Index row) {
    std::ranges::sort(found_[seeker], {}, &Found::row);
    lists_[row] = found_[seeker];
  }

 private:
  const double bound_;
  Lists& lists_;
  std::vector<Found> found_[kSeekers];
};

int threads_to_find(const Cloud& cloud, Offset neighbours, int threads) {
  return threads_for(32.0 * cloud.count * (neighbours + cloud.axes), threads);
}

}  // namespace

std::pair<Array<double>, Array<Index>> nearest_others(const Cloud& cloud, Index k, int threads) {
  Array<double> squares(Offset{cloud.count} * k);
  Array<Index> rows(squares.size());
  search(cloud, Nearest(k, squares.data(), rows.data()), threads_to_find(cloud, k, threads));
  return {std::move(squares), std::move(rows)};
}

Neighbourhoods others_within(const Cloud& cloud, double bound, int threads) {
  Lists lists(cloud.count);
  search(cloud, Within(bound, lists), threads_to_find(cloud, kUsualNeighbours, threads));
  Array<Offset> indptr(lists.size() + 1, 0);
  for (Index row = 0; row < cloud.count; ++row) indptr[row + 1] = indptr[row] + lists[row].size();
  Array<double> squares(indptr.back());
  Array<Index> rows(indptr.back());
  parallel_rows(cloud.count, 4 * indptr.back(), threads, [&](Offset row) {
    std::ranges::transform(lists[row], squares.data() + indptr[row], &Found::square);
    std::ranges::transform(lists[row], rows.data() + indptr[row], &Found::row);
  });
  return {std::move(squares), std::move(rows), std::move(indptr)};
}

}  // namespace specgcn
