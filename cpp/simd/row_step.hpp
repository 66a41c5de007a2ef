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

#include "simd/row_sums.hpp"

namespace specgcn {
namespace {

// Entries that a hub sums in one go. Longer hubs are halved, so their error grows like a logarithm.
constexpr int64_t kHubBlock = 128 * kSliceRows;
// The registers that hold sums. A wider row is gathered in several passes over its entries.
constexpr int kSumRegisters = 8;

template <class T, Values Kind, class Tiles>
struct RowStepKernel {
  using Tile = typename Tiles::Tile;
  // As many rows of a slice as have room for their sums.
  static constexpr int kRegisters = Tile::Count * (Kind == Values::kComplex ? 2 : 1);
  static constexpr int kRows = kRegisters == 3 ? 2 : kSumRegisters / kRegisters;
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
  static SPECGCN_INLINE void sum_rows(const RowStep<T>& shared, Tiles tiles, Chunk chunk,
                                      Emit emit) {
    const RowStep<T> step = shared;  // a copy that the stores cannot alias
    int64_t group = chunk.first_group;
    for (int64_t row = chunk.begin; row < chunk.sliced; ++row, ++group) {
      const int64_t begin = step.offsets[group], end = step.offsets[group + 1];
      tiles.each([&](Tile tile) SPECGCN_FUSED {
        if (__builtin_expect(end - begin > kLongestPlainRow, 0))
          emit(sum_hub(shared, tile, begin, end), tile, row);
        else
          emit(Row::template sum<1>(step, tile, begin, end), tile, row);
      });
    }
    for (int64_t row = chunk.sliced; row < chunk.end; row += kSliceRows, ++group) {
      const int64_t begin = step.offsets[group], end = step.offsets[group + 1];
      if (Tile::Lanes == 1 && step.consecutive[group]) {
        emit(Rows::template sum<kSliceRows, true>(step, {0, 1}, begin, end), Tile{0, 1}, row);
        continue;
      }
      for (int i = 0; i < kSliceRows; i += kRows)
        tiles.each([&](Tile tile) SPECGCN_FUSED {
          emit(Rows::template sum<kSliceRows>(step, tile, begin + i, end), tile, row + i);
        });
    }
  }

  static SPECGCN_APART void run(const RowStep<T>& shared, Tiles tiles, Chunk chunk) {
    const RowStep<T> step = shared;
    if constexpr (Tile::Lanes == 1)
      return run_single(shared, chunk);
    else
      sum_rows(shared, tiles, chunk, [&](auto&& block, Tile tile, int64_t row) SPECGCN_FUSED {
        // Whole rows in their own places are worth a second copy, which computes no addresses.
        if (Tile::kIsRow && !step.places)
          return block.finish(step, tile, [&](int i) { return row + i; });
        block.finish(step, tile,
                     [&](int i) { return step.places ? step.places[row + i] : row + i; });
      });
  }

  // A single signal's rows are too little work to finish one by one.
  static SPECGCN_INLINE void run_single(const RowStep<T>& shared, Chunk chunk) {
    const RowStep<T> step = shared;
    alignas(64) T sums[kMostChunkRows];
    sum_rows(shared, {1, 1}, chunk, [&](auto&& block, Tile, int64_t row) SPECGCN_FUSED {
      const int64_t place = step.places ? step.places[row] : row;
      // The rows of a slice have rising places.
      if (step.places && step.places[row + block.kRows - 1] - place >= block.kRows) {
        SPECGCN_UNROLL for (int i = 0; i < block.kRows; ++i)
            sums[step.places[row + i] - chunk.begin] = block.row(i).sums[0][0];
        return;
      }
      block.each([&](auto& sum, int group, int) SPECGCN_FUSED {
        store(sums + (place - chunk.begin) + group * block.RowsPerVector, sum);
      });
    });
    int64_t row = chunk.begin;
    const auto finish_by = [&]<class Many>(Many block) SPECGCN_FUSED {
      for (; row + block.kRows <= chunk.end; row += block.kRows) {
        block.each([&](auto& sum, int group, int) SPECGCN_FUSED {
          sum = load<typename Many::V>(sums + (row - chunk.begin) + group * block.RowsPerVector);
        });
        block.finish(step, {0, 1}, [&](int i) { return row + i; });
      }
    };
    finish_by(Block<T, Kind, Tile, 4 * kLanes<T>>{});
    finish_by(Rows{});
    finish_by(Row{});
  }
};

template <class T>
void row_step(const RowStep<T>& step, const Chunk& chunk) {
  if (step.kind == Values::kComplex)
    return with_tiles<T, kSumRegisters / 2>(step.width, [&]<class Tiles>(Tiles tiles) {
      if constexpr (Tiles::Tile::Lanes > 1)
        RowStepKernel<T, Values::kComplex, Tiles>::run(step, tiles, chunk);
    });
  with_tiles<T, kSumRegisters>(step.width, [&]<class Tiles>(Tiles tiles) {
    if (step.kind == Values::kNone)
      RowStepKernel<T, Values::kNone, Tiles>::run(step, tiles, chunk);
    else
      RowStepKernel<T, Values::kReal, Tiles>::run(step, tiles, chunk);
  });
}

}  // namespace
}  // namespace specgcn
