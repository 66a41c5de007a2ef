// The passes of an iterative solver over a panel, each of whose columns has its own scalars.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// Width doubles, in as few of the processor's vectors as hold them.
template <int Width>
struct PanelRow {
  static constexpr int kPerPart = Width < kLanes<double> ? Width : kLanes<double>;
  static constexpr int kParts = Width / kPerPart;
  using Part = Vector<double, kPerPart>;
  Part parts[kParts];

  template <class Make>
  static SPECGCN_INLINE PanelRow of(Make make) {
    PanelRow row;
    SPECGCN_UNROLL for (int i = 0; i < kParts; ++i) row.parts[i] = make(i);
    return row;
  }
  static SPECGCN_INLINE PanelRow at(const double* panel, int64_t row) {
    return of([=](int i) SPECGCN_FUSED { return load<Part>(panel + row * Width + i * kPerPart); });
  }
  SPECGCN_INLINE void put(double* panel, int64_t row) const {
    SPECGCN_UNROLL for (int i = 0; i < kParts; ++i)
        store(panel + row * Width + i * kPerPart, parts[i]);
  }
  SPECGCN_INLINE PanelRow operator+(const PanelRow& other) const {
    return of([&](int i) SPECGCN_FUSED { return parts[i] + other.parts[i]; });
  }
  SPECGCN_INLINE PanelRow operator-(const PanelRow& other) const {
    return of([&](int i) SPECGCN_FUSED { return parts[i] - other.parts[i]; });
  }
  SPECGCN_INLINE PanelRow operator*(const PanelRow& other) const {
    return of([&](int i) SPECGCN_FUSED { return parts[i] * other.parts[i]; });
  }
  SPECGCN_INLINE PanelRow operator*(double factor) const {
    return of([&](int i) SPECGCN_FUSED { return parts[i] * factor; });
  }
  // The greater of this and |other|.
  SPECGCN_INLINE PanelRow raised_to(const PanelRow& other) const {
    return of([&](int i) SPECGCN_FUSED {
      const Part size = other.parts[i] > -other.parts[i] ? other.parts[i] : -other.parts[i];
      return size > parts[i] ? size : parts[i];
    });
  }
};

// Calls visit(PanelRow<width>{}).
template <class Visit>
SPECGCN_INLINE void with_panel_row(int width, Visit visit) {
  if (width == 1) return visit(PanelRow<1>{});
  if (width == 2) return visit(PanelRow<2>{});
  if (width == 4) return visit(PanelRow<4>{});
  visit(PanelRow<kPanelLanes>{});
}

// All lanes at once: one row of the widest panel, or several consecutive rows of a narrower one.
using Line = PanelRow<kPanelLanes>;

// The weights of the rows in a line, each in all of its row's lanes.
template <int Width>
SPECGCN_INLINE Line spread(const double* weights) {
  if constexpr (Width == 1) return Line::at(weights, 0);
  return Line::of([=](int part) SPECGCN_FUSED {
    Line::Part lanes{};
    SPECGCN_UNROLL for (int i = 0; i < Line::kPerPart; ++i) lanes[i] =
        weights[(part * Line::kPerPart + i) / Width];
    return lanes;
  });
}

// Folds weights x and y into `lanes`, line by line. The last line is filled up with zeros.
template <class Fold>
SPECGCN_INLINE void fold_lines(double* lanes, const double* x, const double* y,
                               const double* weights, int width, int64_t begin, int64_t end,
                               Fold fold) {
  with_panel_row(width, [=]<int Width>(PanelRow<Width>) {
    constexpr int kRows = kPanelLanes / Width;
    Line total{};
    int64_t row = begin;
    for (; row + kRows <= end; row += kRows) {
      const Line line = Line::at(x + row * Width, 0);
      total = fold(total, weights ? line * spread<Width>(weights + row) : line,
                   Line::at(y + row * Width, 0));
    }
    double rest[2 * kPanelLanes] = {};
    for (int64_t i = 0; i < (end - row) * Width; ++i) {
      rest[i] = x[row * Width + i] * (weights ? weights[row + i / Width] : 1);
      rest[kPanelLanes + i] = y[row * Width + i];
    }
    fold(total, Line::at(rest, 0), Line::at(rest, 1)).put(lanes, 0);
  });
}

void lane_sums(double* lanes, const double* x, const double* y, const double* weights, int width,
               int64_t begin, int64_t end) {
  fold_lines(lanes, x, y, weights, width, begin, end,
             [](const Line& sum, const Line& a, const Line& b)
                 SPECGCN_FUSED { return sum + a * b; });
}

void lane_peaks(double* lanes, const double* x, const double* weights, int width, int64_t begin,
                int64_t end) {
  fold_lines(lanes, x, x, weights, width, begin, end,
             [](const Line& peak, const Line& a, const Line&)
                 SPECGCN_FUSED { return peak.raised_to(a); });
}

void blend(double* y, const double* a, const double* x, const double* b, int width, int64_t begin,
           int64_t end) {
  const Line of_x = Line::at(a, 0), of_y = Line::at(b, 0);
  int64_t at = begin * width;
  for (; at + kPanelLanes <= end * width; at += kPanelLanes)
    (of_x * Line::at(x + at, 0) + of_y * Line::at(y + at, 0)).put(y + at, 0);
  for (int i = 0; at < end * width; ++at, ++i) y[at] = a[i] * x[at] + b[i] * y[at];
}

// A strip of columns goes through all rotations at once, so each row is read and written once.
template <class Strip>
SPECGCN_INLINE void rotate_strip(double* rows, int64_t width, const double* turns, int64_t count) {
  Strip upper = Strip::at(rows, 0);
  for (; count-- > 0; rows += width, turns += 2) {
    const Strip lower = Strip::at(rows + width, 0);
    (upper * turns[0] + lower * turns[1]).put(rows, 0);
    upper = lower * turns[0] - upper * turns[1];
  }
  upper.put(rows, 0);
}

void rotate(double* rows, int64_t width, const double* turns, int64_t count) {
  constexpr int kWide = kTileVectors * kLanes<double>;
  int64_t at = 0;
  for (; at + kWide <= width; at += kWide)
    rotate_strip<PanelRow<kWide>>(rows + at, width, turns, count);
  for (; at < width; at += kPanelLanes) rotate_strip<Line>(rows + at, width, turns, count);
}

// Differences come first, so that equal neighbours give exactly 0, however heavy their edge is.
void flows(const Flows& shared, int width, int64_t begin, int64_t end) {
  with_panel_row(width, [=, pass = shared]<class Row>(Row) {
    for (int64_t row = begin; row < end; ++row) {
      const Row own = Row::at(pass.x, row);
      Row sum = own * pass.ground[row];
      for (int64_t at = pass.offsets[row]; at < pass.offsets[row + 1]; ++at)
        sum = sum + (own - Row::at(pass.x, pass.indices[at])) * pass.weights[at];
      sum.put(pass.out, row);
    }
  });
}

}  // namespace
}  // namespace specgcn
