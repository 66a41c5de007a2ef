// The sums of a few rows of the row step, held in registers: how they are gathered and finished.
//
// Lambdas that prefetch must be inlined by force. GCC deletes a call that does nothing else.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// Bytes by which a prefetching step claims its output ahead, from memory or from another core.
constexpr int64_t kWriteAhead = 2048;

// Entries by which the matrix is fetched ahead. Among gathers, the processor loses track of it.
constexpr int64_t kEntriesAhead = 512;
// Which of two neighbouring indices is the low half of their word.
constexpr int kLowHalf = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

// The sums of `Rows` consecutive rows over one tile.
template <class T, Values Kind, class Tile, int Rows>
struct Block {
  static constexpr int kRows = Rows, Count = Tile::Count;
  // A single signal has no columns to fill a vector with, so it fills it with rows.
  static constexpr int RowsPerVector = Tile::Lanes > 1 ? 1 : Rows < kLanes<T> ? Rows : kLanes<T>;
  static constexpr int Groups = Rows / RowsPerVector;
  using V = Vector<T, Tile::Lanes * RowsPerVector>;

  static constexpr bool kPrefetches = Tile::Lanes * sizeof(T) * Count > kNarrowRowBytes;

  V sums[Groups][Count];

  static SPECGCN_INLINE int64_t width(const RowStep<T>& step) {
    return Tile::kIsRow ? Tile::Lanes * Count : step.width;
  }

  static SPECGCN_INLINE auto per_row(const T* scalars) {
    return load<Vector<T, RowsPerVector>>(scalars);
  }

  template <bool Consecutive>
  static SPECGCN_INLINE V gather(const RowStep<T>& step, Tile tile, const T* x, int64_t entry,
                                 int first) {
    if constexpr (Consecutive)
      return load<V>(x + step.firsts[uint64_t(entry) / kSliceRows] + first);
    const int32_t* at = step.indices + entry + first;
    if constexpr (RowsPerVector == 1) {
      return tile.template read<V>(x + at[0] * width(step));
    } else {
      // Loads are what bounds a single signal, so indices are loaded in pairs.
      const auto pair = [&](int i) { return load<uint64_t>(at + (i & ~1)); };
      const auto value = [&](int i) {
        return x[uint32_t(pair(i) >> (i % 2 == kLowHalf ? 0 : 32))];
      };
      if constexpr (RowsPerVector == 2)
        return V{value(0), value(1)};
      else if constexpr (RowsPerVector == 4)
        return V{value(0), value(1), value(2), value(3)};
      else
        return V{value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)};
    }
  }

  // Fetches a tile of one row. One that does not start on a cache line may end in another.
  template <int ForWriting = 0>
  static SPECGCN_INLINE void prefetch(const T* row, Tile tile, bool straddles) {
    SPECGCN_UNROLL for (int at = 0; at < Count * Tile::Lanes; at += 64 / sizeof(T))
        __builtin_prefetch(row + at, ForWriting);
    if (straddles) __builtin_prefetch(row + tile.span - 1, ForWriting);
  }

  template <bool Consecutive>
  static SPECGCN_INLINE void fetch_entries(const RowStep<T>& step, uint64_t entry) {
    __builtin_prefetch((Consecutive ? step.firsts + entry / kSliceRows : step.indices + entry) +
                       kEntriesAhead);
    if (Kind == Values::kReal) __builtin_prefetch(step.values + entry + kEntriesAhead);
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
    if (Stride == 1) fetch_entries<false>(step, begin);
    const int32_t* ahead = step.indices + step.lookahead * (Stride / (Stride > 1 ? Groups : 1));
    const bool straddles = (uintptr_t(x) | width(step) * sizeof(T)) % (Count > 1 ? 64 : sizeof(V));
    for (int64_t entry = begin; entry < end; entry += Stride) {
      if (Stride > 1) fetch_entries<Consecutive>(step, entry);
      if (kPrefetches && entry < step.prefetch_end) {
        SPECGCN_UNROLL for (int group = 0; group < Groups; ++group)
            prefetch(x + ahead[entry + group] * width(step), tile, straddles);
      }
      SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) {
        const int64_t at = entry + group * RowsPerVector;
        SPECGCN_UNROLL for (int v = 0; v < Count; ++v) {
          const V neighbour =
              gather<Consecutive>(step, tile, x + tile.at(v), entry, group * RowsPerVector);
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
      real.each([&](V& sum, int group, int v)
                    SPECGCN_FUSED { sum += times_i(imaginary.sums[group][v]); });
    return real;
  }

  template <class Visit>
  SPECGCN_INLINE void each(Visit visit) {
    SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) {
      SPECGCN_UNROLL for (int v = 0; v < Count; ++v) visit(sums[group][v], group, v);
    }
  }

  SPECGCN_INLINE Block operator+(Block other) const {
    other.each([&](V& sum, int group, int v) SPECGCN_FUSED { sum += sums[group][v]; });
    return other;
  }

  SPECGCN_INLINE auto row(int i) const {
    Block<T, Kind, Tile, 1> one;
    one.each([&](auto& sum, int, int v) SPECGCN_FUSED {
      if constexpr (RowsPerVector > 1)
        sum = sums[i / RowsPerVector][v][i % RowsPerVector];
      else
        sum = sums[i][v];
    });
    return one;
  }

  // Adds the other terms and writes row i of the block to place(i). All loads come before all
  // stores, because `out` may be `z` and vectors may overlap.
  template <class Place>
  SPECGCN_INLINE void finish(const RowStep<T>& step, Tile tile, Place place) {
    int64_t rows[Groups];
    SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) rows[group] =
        place(group * RowsPerVector);
    const auto row = [&](int group) SPECGCN_FUSED { return rows[group]; };
    const auto at = [&](int group, int v) SPECGCN_FUSED {
      return row(group) * width(step) + tile.first + tile.at(v);
    };
    const auto add = [&](T factor, const T* signal) SPECGCN_FUSED {
      each([&](V& sum, int group, int v)
               SPECGCN_FUSED { sum += factor * tile.template read<V>(signal + at(group, v)); });
    };
    if (kPrefetches && step.prefetch_end > 0) {
      const int64_t ahead = step.places ? 0 : kWriteAhead / sizeof(T);
      SPECGCN_UNROLL for (int group = 0; group < Groups; ++group) {
        prefetch<1>(step.out + ahead + at(group, 0), tile, false);
        if (step.w) prefetch(step.w + ahead + at(group, 0), tile, false);
      }
    }
    if (step.r)
      each([&](V& sum, int group, int)
               SPECGCN_FUSED { sum *= step.a * per_row(step.r + row(group)); });
    else
      each([&](V& sum, int, int) SPECGCN_FUSED { sum *= step.a; });
    if (step.g)
      each([&](V& sum, int group, int v) SPECGCN_FUSED {
        sum += (step.a * per_row(step.g + row(group)) + step.b) *
               tile.template read<V>(step.x + at(group, v));
      });
    else if (step.b != 0)
      add(step.b, step.x);
    if (step.z) add(step.c, step.z);
    if (step.w) add(step.d, step.w);
    each([&](V& sum, int group, int v) SPECGCN_FUSED { tile.write(step.out + at(group, v), sum); });
  }
};

}  // namespace
}  // namespace specgcn
