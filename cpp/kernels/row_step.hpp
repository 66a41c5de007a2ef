// The fused row step, out = a (r * (A x) + g * x) + b x + c z + d w.
//
// It is fast because a block of sums stays in registers from the first entry to the store, and
// because the rows of a slice advance together: their additions do not wait for each other, and
// they share one loop exit.
//
// Every lane does the same operations in the same order, whatever the tile, layout or instruction
// set, and products are never fused into additions. That is why all of them give the same bits.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vector.hpp"

namespace specgcn {
namespace {

// Entries that a hub sums in one go. Longer hubs are halved, so their error grows like a logarithm.
constexpr int64_t kHubBlock = 128 * kSliceRows;

// The sums of `Rows` consecutive rows over one tile.
template <class T, Values Kind, class Tile, int Rows>
struct Block {
  static constexpr int Count = Tile::Count;
  // A single signal has no columns to fill a vector with, so it fills it with rows.
  static constexpr int RowsPerVector = Tile::Lanes == 1 && Rows > 1 ? 16 / sizeof(T) : 1;
  static constexpr int Groups = Rows / RowsPerVector;
  using V = Vector<T, Tile::Lanes * RowsPerVector>;

  V sums[Groups][Count];

  static SPECGCN_INLINE int64_t width(const RowStep<T>& step) {
    return Tile::Lanes == 1 ? 1 : step.width;
  }

  static SPECGCN_INLINE auto per_row(const T* scalars) {
    return load<Vector<T, RowsPerVector>>(scalars);
  }

  static SPECGCN_INLINE V gather(const T* x, const int32_t* columns, int64_t width) {
    if constexpr (RowsPerVector == 4)
      return V{x[columns[0]], x[columns[1]], x[columns[2]], x[columns[3]]};
    else if constexpr (RowsPerVector == 2)
      return V{x[columns[0]], x[columns[1]]};
    else
      return load<V>(x + columns[0] * width);
  }

  static SPECGCN_INLINE V times_i(V pairs) {
    V turned{};
    SPECGCN_UNROLL for (int lane = 0; lane < Tile::Lanes; ++lane) turned[lane] = pairs[lane ^ 1];
    V signs{};
    SPECGCN_UNROLL for (int lane = 0; lane < Tile::Lanes; ++lane) signs[lane] = lane % 2 ? 1 : -1;
    return turned * signs;
  }

  // Row i of the block sums the entries begin + i, begin + i + Stride, ... before `end`.
  template <int Stride>
  static SPECGCN_INLINE Block sum(const RowStep<T>& step, Tile tile, int64_t begin, int64_t end) {
    Block real{};
    [[maybe_unused]] Block imaginary{};
    const T* x = step.x + tile.first;
    for (int64_t entry = begin; entry < end; entry += Stride) {
      SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) {
        const int64_t at = entry + group * RowsPerVector;
        SPECGCN_UNROLL for (int v = 0; v < Count; ++v) {
          const V neighbour = gather(x + tile.at(v), step.indices + at, width(step));
          if constexpr (Kind == Values::kNone) {
            real.sums[group][v] += neighbour;
          } else if constexpr (Kind == Values::kReal) {
            real.sums[group][v] += per_row(step.values + at) * neighbour;
          } else {
            real.sums[group][v] += step.values[2 * at] * neighbour;
            imaginary.sums[group][v] += step.values[2 * at + 1] * neighbour;
          }
        }
      }
    }
    if constexpr (Kind == Values::kComplex)
      real.each([&](V& sum, int group, int v) { sum += times_i(imaginary.sums[group][v]); });
    return real;
  }

  template <class Visit>
  SPECGCN_INLINE void each(Visit visit) {
    SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) {
      SPECGCN_UNROLL for (int v = 0; v < Count; ++v) visit(sums[group][v], group, v);
    }
  }

  SPECGCN_INLINE Block operator+(Block other) const {
    other.each([&](V& sum, int group, int v) { sum += sums[group][v]; });
    return other;
  }

  SPECGCN_INLINE auto row(int i) const {
    Block<T, Kind, Tile, 1> one;
    one.each([&](auto& sum, int, int v) {
      if constexpr (RowsPerVector > 1)
        sum = sums[i / RowsPerVector][v][i % RowsPerVector];
      else
        sum = sums[i][v];
    });
    return one;
  }

  // Adds the other terms and writes the rows from `first` on. All loads come before all stores,
  // because `out` may be `z` and vectors may overlap.
  SPECGCN_INLINE void finish(const RowStep<T>& step, Tile tile, int64_t first) {
    const auto row = [&](int group) { return first + group * RowsPerVector; };
    const auto at = [&](int group, int v) {
      return row(group) * width(step) + tile.first + tile.at(v);
    };
    const auto add = [&](T factor, const T* signal) {
      each([&](V& sum, int group, int v) { sum += factor * load<V>(signal + at(group, v)); });
    };
    if (step.r)
      each([&](V& sum, int group, int) { sum *= step.a * per_row(step.r + row(group)); });
    else
      each([&](V& sum, int, int) { sum *= step.a; });
    if (step.g)
      each([&](V& sum, int group, int v) {
        sum += (step.a * per_row(step.g + row(group)) + step.b) * load<V>(step.x + at(group, v));
      });
    else if (step.b != 0)
      add(step.b, step.x);
    if (step.z) add(step.c, step.z);
    if (step.w) add(step.d, step.w);
    each([&](V& sum, int group, int v) { store(step.out + at(group, v), sum); });
  }
};

template <class T, Values Kind, class Tile>
struct RowStepKernel {
  // As many rows of a slice as keep the sums within eight registers.
  static constexpr int kRegisters = Tile::Count * (Kind == Values::kComplex ? 2 : 1);
  static constexpr int kRows = kRegisters == 1 ? 8 : kRegisters == 2 ? 4 : kRegisters <= 4 ? 2 : 1;
  using Row = Block<T, Kind, Tile, 1>;
  using Rows = Block<T, Kind, Tile, kRows>;

  // Read as a slice, a hub's entries give kSliceRows partial sums that advance together.
  static __attribute__((noinline)) Row sum_hub(const RowStep<T>& step, Tile tile, int64_t begin,
                                               int64_t end) {
    if (end - begin > kHubBlock) {
      const int64_t middle = begin + (end - begin) / (2 * kSliceRows) * kSliceRows;
      return sum_hub(step, tile, begin, middle) + sum_hub(step, tile, middle, end);
    }
    const int64_t tail = end - (end - begin) % kSliceRows;
    Row total = Row::template sum<1>(step, tile, tail, end);
    for (int first = 0; first < kSliceRows; first += kRows) {
      const Rows parts = Rows::template sum<kSliceRows>(step, tile, begin + first, tail);
      SPECGCN_UNROLL for (int i = 0; i < kRows; ++i) total = total + parts.row(i);
    }
    return total;
  }

  template <class Visit>
  static SPECGCN_INLINE void repeat(Tile tile, Visit visit) {
    if constexpr (Tile::Count < kTileVectors) return visit(tile);
    for (int64_t i = 0; i < tile.repeats; ++i, tile.first += tile.span) visit(tile);
  }

  static __attribute__((noinline)) void run(const RowStep<T>& shared, Tile whole, Chunk chunk) {
    const RowStep<T> step = shared;  // a copy that the stores cannot alias
    const int64_t* group = step.offsets + chunk.first_group;
    for (int64_t row = chunk.begin; row < chunk.sliced; ++row, ++group) {
      const int64_t begin = group[0], end = group[1];
      repeat(whole, [&](Tile tile) {
        if (__builtin_expect(end - begin > kLongestPlainRow, 0))
          sum_hub(shared, tile, begin, end).finish(step, tile, row);
        else
          Row::template sum<1>(step, tile, begin, end).finish(step, tile, row);
      });
    }
    for (int64_t row = chunk.sliced; row < chunk.end; row += kSliceRows, ++group) {
      const int64_t begin = group[0], end = group[1];
      repeat(whole, [&](Tile tile) {
        for (int i = 0; i < kSliceRows; i += kRows)
          Rows::template sum<kSliceRows>(step, tile, begin + i, end).finish(step, tile, row + i);
      });
    }
  }
};

template <class T>
void row_step(const RowStep<T>& step, const Chunk& chunk) {
  for_each_tile<T>(step.width, [&]<class Tile>(Tile tile) {
    if (step.kind == Values::kNone)
      RowStepKernel<T, Values::kNone, Tile>::run(step, tile, chunk);
    else if (step.kind == Values::kReal)
      RowStepKernel<T, Values::kReal, Tile>::run(step, tile, chunk);
    else if constexpr (Tile::Lanes > 1)
      RowStepKernel<T, Values::kComplex, Tile>::run(step, tile, chunk);
  });
}

}  // namespace
}  // namespace specgcn
