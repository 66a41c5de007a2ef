// The passes over signals that involve no matrix.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// Rows by which a permuted move looks ahead: the hardware cannot guess them.
constexpr int64_t kMoveLookahead = 16;

// source(i) and target(i) give the rows, so that each kind of move gets a loop without branches.
template <class T, class Tiles, class Source, class Target>
SPECGCN_INLINE void move_tiles(const RowMove<T> move, Tiles tiles, int64_t begin, int64_t end,
                               Source source, Target target) {
  using Tile = typename Tiles::Tile;
  using V = Vector<T, Tile::Lanes>;
  const auto from = [&](int64_t i) { return move.from + source(i) * move.from_stride; };
  const auto to = [&](int64_t i) { return move.to + target(i) * move.to_stride; };
  const T one = 1;
  const T* scale = move.scale ? move.scale + begin : &one;
  for (int64_t i = begin; i < end; ++i, scale += move.scale != nullptr) {
    const int64_t next = i + kMoveLookahead < end ? i + kMoveLookahead : i;
    const T* ahead = move.to_rows ? to(next) : from(next);
    tiles.each([&, factor = *scale, from = from(i), to = to(i)](Tile tile) SPECGCN_FUSED {
      if (sizeof(V) >= 32) __builtin_prefetch(ahead + tile.first + tile.span - 1);
      SPECGCN_UNROLL for (int v = 0; v < Tile::Count; ++v) {
        const int64_t at = tile.first + tile.at(v);
        if (sizeof(V) >= 32 && v * sizeof(V) % 64 == 0) __builtin_prefetch(ahead + at);
        tile.write(to + at, factor * tile.template read<V>(from + at));
      }
    });
  }
}

template <class T>
void move_rows(const RowMove<T>& move, int64_t begin, int64_t end) {
  const auto same = [](int64_t i) { return i; };
  const auto listed = [rows = move.to_rows ? move.to_rows : move.from_rows](int64_t i) {
    return rows[i];
  };
  with_tiles<T, kTileVectors>(move.width, [&](auto tiles) SPECGCN_APART {
    if (move.from_rows)
      move_tiles(move, tiles, begin, end, listed, same);
    else if (move.to_rows)
      move_tiles(move, tiles, begin, end, same, listed);
    else
      move_tiles(move, tiles, begin, end, same, same);
  });
}

// Combines Count vectors at a time while they fit, and returns where it stopped.
template <class V, int Count, class T>
SPECGCN_INLINE int64_t combine_by(T* out, const T* const* terms, const T* factors, int count,
                                  int64_t at, int64_t end) {
  constexpr int Lanes = sizeof(V) / sizeof(T);
  for (; at + Count * Lanes <= end; at += Count * Lanes) {
    V sums[Count];
    SPECGCN_UNROLL for (int v = 0; v < Count; ++v) sums[v] =
        factors[0] * load<V>(terms[0] + at + v * Lanes);
    for (int t = 1; t < count; ++t) {
      SPECGCN_UNROLL for (int v = 0; v < Count; ++v) sums[v] +=
          factors[t] * load<V>(terms[t] + at + v * Lanes);
    }
    SPECGCN_UNROLL for (int v = 0; v < Count; ++v) store(out + at + v * Lanes, sums[v]);
  }
  return at;
}

template <class T>
void combine(T* out, const T* const* terms, const T* factors, int count, int64_t at, int64_t end) {
  at = combine_by<Vector<T>, kTileVectors>(out, terms, factors, count, at, end);
  at = combine_by<Vector<T>, 1>(out, terms, factors, count, at, end);
  combine_by<T, 1>(out, terms, factors, count, at, end);
}

// The sum of term(V{}, i) over [0, count), in the same 128 bytes of partial sums on every
// instruction set.
template <class T, class Term>
SPECGCN_INLINE double reduce(int64_t count, Term term) {
  constexpr int Count = 128 / kVectorBytes, Lanes = kLanes<T>;
  Vector<T> sums[Count] = {};
  int64_t at = 0;
  for (; at + Count * Lanes <= count; at += Count * Lanes) {
    SPECGCN_UNROLL for (int v = 0; v < Count; ++v) sums[v] += term(Vector<T>{}, at + v * Lanes);
  }
  double total = 0;
  for (int i = 0; i < Count * Lanes; ++i) total += sums[i / Lanes][i % Lanes];
  for (; at < count; ++at) total += term(T{}, at);
  return total;
}

template <class T>
double dot(const T* x, const T* y, const T* weights, int64_t count) {
  return reduce<T>(count, [=]<class V>(V, int64_t at) {
    const V product = load<V>(x + at) * load<V>(y + at);
    return weights ? product * load<V>(weights + at) : product;
  });
}

// Zero times x is NaN exactly where x is not finite.
template <class T>
bool all_finite(const T* x, int64_t count) {
  return reduce<T>(count, [=]<class V>(V zero, int64_t at) { return zero * load<V>(x + at); }) == 0;
}

}  // namespace
}  // namespace specgcn
