// The fused row step, out = a (r * (A x) + g * x) + b x + c z + d w.
//
// It is fast because a block of sums stays in registers from the first entry to the store, and
// because the rows of a slice advance together: their additions do not wait for each other, and
// they share one loop exit.
//
// Every lane does the same operations in the same order, whatever the tile, traversal or
// instruction set, and products are never fused into additions. That is why all of them give the
// same bits.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// Entries that a hub sums in one go. Longer hubs are halved, so their error grows like a logarithm.
constexpr int64_t kHubBlock = 128 * kSliceRows;
// Bytes by which a prefetching step claims its output ahead, from memory or from another core.
constexpr int64_t kWriteAhead = 2048;

// The sums of `Rows` consecutive rows over one tile.
template <class T, Values Kind, class Tile, int Rows>
struct Block {
  static constexpr int kRows = Rows, Count = Tile::Count;
  // A single signal has no columns to fill a vector with, so it fills it with rows.
  static constexpr int RowsPerVector = Tile::Lanes > 1 ? 1 : Rows < kLanes<T> ? Rows : kLanes<T>;
  static constexpr int Groups = Rows / RowsPerVector;
  using V = Vector<T, Tile::Lanes * RowsPerVector>;

  // Narrow rows share cache lines, and gain less from a prefetch than it costs.
  static constexpr bool kPrefetches = Tile::Lanes * sizeof(T) >= 32;

  V sums[Groups][Count];

  static SPECGCN_INLINE int64_t width(const RowStep<T>& step) {
    return Tile::Lanes == 1 ? 1 : step.width;
  }

  static SPECGCN_INLINE auto per_row(const T* scalars) {
    return load<Vector<T, RowsPerVector>>(scalars);
  }

  template <bool Consecutive>
  static SPECGCN_INLINE V gather(const T* x, const int32_t* at, int64_t width) {
    if constexpr (RowsPerVector == 1 || Consecutive)
      return load<V>(x + at[0] * width);
    else if constexpr (RowsPerVector == 2)
      return V{x[at[0]], x[at[1]]};
    else if constexpr (RowsPerVector == 4)
      return V{x[at[0]], x[at[1]], x[at[2]], x[at[3]]};
    else
      return V{x[at[0]], x[at[1]], x[at[2]], x[at[3]], x[at[4]], x[at[5]], x[at[6]], x[at[7]]};
  }

  static SPECGCN_INLINE V times_i(V pairs) {
    V turned{};
    SPECGCN_UNROLL for (int lane = 0; lane < Tile::Lanes; ++lane) turned[lane] = pairs[lane ^ 1];
    V signs{};
    SPECGCN_UNROLL for (int lane = 0; lane < Tile::Lanes; ++lane) signs[lane] = lane % 2 ? 1 : -1;
    return turned * signs;
  }

  // Row i of the block sums the entries begin + i, begin + i + Stride, ... before `end`.
  template <int Stride, bool Consecutive = false>
  static SPECGCN_INLINE Block sum(const RowStep<T>& step, Tile tile, int64_t begin, int64_t end) {
    Block real{};
    [[maybe_unused]] Block imaginary{};
    const T* x = step.x + tile.first;
    for (int64_t entry = begin; entry < end; entry += Stride) {
      if (kPrefetches && entry < step.prefetch_end)
        real.each_line([&](int group, int v) {
          const int64_t row = step.indices[entry + kLookahead + group];
          __builtin_prefetch(x + row * width(step) + tile.at(v));
        });
      SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) {
        const int64_t at = entry + group * RowsPerVector;
        SPECGCN_UNROLL for (int v = 0; v < Count; ++v) {
          const V neighbour = gather<Consecutive>(x + tile.at(v), step.indices + at, width(step));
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

  template <class Visit>
  SPECGCN_INLINE void each_line(Visit visit) {
    each([&](V&, int group, int v) {
      if (v * sizeof(V) % 64 == 0) visit(group, v);
    });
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
    const auto add = [&](T factor, const T* signal) SPECGCN_FUSED {
      each([&](V& sum, int group, int v) { sum += factor * load<V>(signal + at(group, v)); });
    };
    if (kPrefetches && step.prefetch_end > 0)
      each_line([&](int group, int v) {
        __builtin_prefetch(step.out + at(group, v) + kWriteAhead / sizeof(T), 1);
      });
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
  static SPECGCN_APART Row sum_hub(const RowStep<T>& step, Tile tile, int64_t begin, int64_t end) {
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

  // Calls emit(block of sums, tile, first row) until the chunk is covered.
  template <class Emit>
  static SPECGCN_INLINE void sum_rows(const RowStep<T>& shared, Tile whole, Chunk chunk,
                                      Emit emit) {
    const RowStep<T> step = shared;  // a copy that the stores cannot alias
    int64_t group = chunk.first_group;
    for (int64_t row = chunk.begin; row < chunk.sliced; ++row, ++group) {
      const int64_t begin = step.offsets[group], end = step.offsets[group + 1];
      whole.repeat([&](Tile tile) SPECGCN_FUSED {
        if (__builtin_expect(end - begin > kLongestPlainRow, 0))
          emit(sum_hub(shared, tile, begin, end), tile, row);
        else
          emit(Row::template sum<1>(step, tile, begin, end), tile, row);
      });
    }
    for (int64_t row = chunk.sliced; row < chunk.end; row += kSliceRows, ++group) {
      const int64_t begin = step.offsets[group], end = step.offsets[group + 1];
      whole.repeat([&](Tile tile) SPECGCN_FUSED {
        if (Tile::Lanes == 1 && step.consecutive[group])
          return emit(Rows::template sum<kSliceRows, true>(step, tile, begin, end), tile, row);
        for (int i = 0; i < kSliceRows; i += kRows)
          emit(Rows::template sum<kSliceRows>(step, tile, begin + i, end), tile, row + i);
      });
    }
  }

  static SPECGCN_APART void run(const RowStep<T>& shared, Tile whole, Chunk chunk) {
    const RowStep<T> step = shared;
    if constexpr (Tile::Lanes > 1) {
      sum_rows(shared, whole, chunk, [&](auto&& block, Tile tile, int64_t row) SPECGCN_FUSED {
        block.finish(step, tile, row);
      });
    } else {
      // A single signal's rows are too little work to finish one by one.
      alignas(64) T sums[kMostChunkRows];
      sum_rows(shared, {0, 1, 1}, chunk, [&](auto&& block, Tile, int64_t row) SPECGCN_FUSED {
        block.each([&](auto& sum, int group, int) {
          store(sums + (row - chunk.begin) + group * block.RowsPerVector, sum);
        });
      });
      int64_t row = chunk.begin;
      const auto finish_by = [&]<class Many>(Many block) SPECGCN_FUSED {
        for (; row + block.kRows <= chunk.end; row += block.kRows) {
          block.each([&](auto& sum, int group, int) {
            sum = load<typename Many::V>(sums + (row - chunk.begin) + group * block.RowsPerVector);
          });
          block.finish(step, {0, 1, 1}, row);
        }
      };
      finish_by(Block<T, Kind, Tile, 4 * kLanes<T>>{});
      finish_by(Rows{});
      finish_by(Row{});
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
