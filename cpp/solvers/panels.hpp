// The vectors of one solve, of up to eight columns, and passes over them whose sums no thread count
// changes.
#pragma once

#include <array>

#include "runner/halo.hpp"
#include "simd/isa.hpp"
#include "sparse/traversal.hpp"

namespace specgcn {

// A number for each column of a panel, repeated until the lanes are full.
using Lanes = std::array<double, kPanelLanes>;

template <class Value>
Lanes by_lane(Value value) {
  Lanes lanes;
  for (int j = 0; j < kPanelLanes; ++j) lanes[j] = value(j);
  return lanes;
}

inline Lanes in_all_lanes(double value) {
  return by_lane([=](int) { return value; });
}

// False if any is NaN.
inline bool all_within(const Lanes& values, const Lanes& limits) {
  return std::ranges::equal(values, limits, std::less_equal());
}

struct Tally {
  Lanes sums{}, peaks{};

  void add(int lane, const Tally& other, int other_lane) {
    sums[lane] += other.sums[other_lane];
    peaks[lane] = std::max(peaks[lane], other.peaks[other_lane]);
  }
};

class Panels {
 public:
  using Vector = Array<double>;

  // `columns` counts the nodes and the ghosts.
  Panels(const Traversal& traversal, Offset rows, Offset columns, int width, int threads,
         Halo* halo)
      : width(width),
        requested(threads),
        halo(halo),
        traversal_(traversal),
        rows_(rows),
        columns_(columns),
        threads_(threads_to_iterate(traversal, width, threads)),
        tallies_(traversal.chunks.size()) {}

  // Allocates a vector unless it has been. It has zeros for the ghosts and for a plan's padding.
  Vector& allocated(Vector& vector) const {
    if (vector.empty()) {
      vector = Vector((columns_ + 1) * width);
      std::fill(vector.begin() + rows_ * width, vector.end(), 0);
    }
    return vector;
  }

  template <class Visit>
  void each_chunk(Visit visit) const {
    for_each_share(traversal_, threads_, [&](Index i) { visit(traversal_.chunks[i]); });
  }

  // Calls visit(chunk, its tally) on all chunks, and returns the tally of all runners. The ghosts
  // of `shared` are fetched meanwhile, and arrive before the chunks that read them.
  template <class Visit>
  Tally tally(Visit visit, Vector* shared = nullptr) {
    const auto visit_chunks = [&](Index begin, Index end) {
      for_each_share(traversal_, threads_, [&](Index i) {
        if (begin <= i && i < end) visit(traversal_.chunks[i], tallies_[i] = {});
      });
    };
    const Index waiting = halo && shared ? traversal_.boundary : 0;
    if (halo && shared) halo->start(shared->data(), width, width);
    visit_chunks(waiting, static_cast<Index>(tallies_.size()));
    if (halo && shared) halo->finish();
    if (waiting > 0) visit_chunks(0, waiting);

    Tally lanes, total;
    for (const Tally& part : tallies_)
      for (int j = 0; j < kPanelLanes; ++j) lanes.add(j, part, j);
    for (int j = 0; j < kPanelLanes; ++j)
      for (int i = j % width; i < kPanelLanes; i += width) total.add(j, lanes, i);
    if (halo) halo->combine(total.sums, kPanelLanes), halo->combine(total.peaks, 0);
    return total;
  }

  // y = a x + b y.
  void blend(Vector& y, const Lanes& a, const Vector& x, const Lanes& b, const Chunk& chunk) const {
    passes_.blend(y.data(), a.data(), x.data(), b.data(), width, chunk.begin, chunk.end);
  }
  void copy(Vector& y, const Vector& x, const Chunk& chunk) const {
    std::copy(&x[chunk.begin * Offset{width}], &x[chunk.end * Offset{width}],
              &y[chunk.begin * Offset{width}]);
  }
  void clear(Vector& y, const Chunk& chunk) const {
    std::fill(&y[chunk.begin * Offset{width}], &y[chunk.end * Offset{width}], 0);
  }

  // `weights` has a number for each row, or is empty.
  void dot(Tally& into, const Vector& x, const Vector& y, const Vector& weights,
           const Chunk& chunk) const {
    passes_.sums(into.sums.data(), x.data(), y.data(), data_or_null(weights), width, chunk.begin,
                 chunk.end);
  }
  void peak(Tally& into, const Vector& x, const Vector& weights, const Chunk& chunk) const {
    passes_.peaks(into.peaks.data(), x.data(), data_or_null(weights), width, chunk.begin,
                  chunk.end);
  }
  Lanes peaks(const Vector& x, const Vector& weights) {
    return tally([&](const Chunk& chunk, Tally& into) { peak(into, x, weights, chunk); }).peaks;
  }

  const int width, requested;
  Halo* const halo;
  Vector r, x, p, q;  // allocated when first needed

 private:
  const PanelKernels& passes_ = current_kernels().panels;
  const Traversal& traversal_;
  const Offset rows_, columns_;
  const int threads_;
  std::vector<Tally> tallies_;
};

}  // namespace specgcn
