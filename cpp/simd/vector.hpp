// GCC/Clang vector types, and how a row of any width is covered with them.
#pragma once

#include <stdint.h>

#define SPECGCN_INLINE inline __attribute__((always_inline))
// For the lambdas of a hot loop. Left to itself, GCC calls some, with their vectors in memory.
#define SPECGCN_FUSED __attribute__((always_inline))
#define SPECGCN_APART __attribute__((noinline))
#define SPECGCN_UNROLL _Pragma("GCC unroll 16")

namespace specgcn {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct PackOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

// A vector even if it has one lane, for code that compares, selects or converts.
template <class T, int Lanes>
using Pack = typename PackOf<T, Lanes>::type;

template <class T, int Lanes>
struct VectorOf : PackOf<T, Lanes> {};

template <class T>
struct VectorOf<T, 1> {
  using type = T;
};

template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;

template <class V, class T>
SPECGCN_INLINE V load(const T* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof(V));
  return vector;
}

template <class V, class T>
SPECGCN_INLINE void store(T* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof(V));
}

// The most vectors of one row that are held in registers at once.
constexpr int kTileVectors = 4;

// Columns [first, first + repeats * span) of a row, taken `span` at a time in Count vectors. Where
// the span is no multiple of Lanes, the last vector overlaps the one before it. So no width needs a
// mask or a scalar tail, and nothing outside the row is touched.
template <int LanesPerVector, int Vectors>
struct Tile {
  static constexpr int Lanes = LanesPerVector, Count = Vectors;
  int64_t first, span, repeats;

  SPECGCN_INLINE int64_t at(int vector) const {
    return vector > 0 && vector == Count - 1 ? span - Lanes : vector * Lanes;
  }

  // Calls visit(tile) on each span in turn. Only a full tile has more than one.
  template <class Visit>
  SPECGCN_INLINE void repeat(Visit visit) const {
    if constexpr (Count < kTileVectors) return visit(*this);
    for (int64_t i = 0; i < repeats; ++i) visit(Tile{first + i * span, span, 1});
  }
};

// Calls visit(tile) with the one tile that fits `span` columns.
template <class T, int Lanes = kLanes<T>, class Visit>
SPECGCN_INLINE void visit_tile(int64_t first, int64_t span, int64_t repeats, Visit visit) {
  if constexpr (Lanes > 1) {
    if (span < Lanes) return visit_tile<T, Lanes / 2>(first, span, repeats, visit);
    if constexpr (Lanes == kLanes<T>) {
      if (span > 3 * Lanes) return visit(Tile<Lanes, 4>{first, span, repeats});
      if (span > 2 * Lanes) return visit(Tile<Lanes, 3>{first, span, repeats});
    }
    if (span > Lanes) return visit(Tile<Lanes, 2>{first, span, repeats});
  }
  visit(Tile<Lanes, 1>{first, span, repeats});
}

// Covers `width` columns with tiles that do not overlap, so that a step can work in place. Only a
// row that is narrower than a vector gets narrow vectors.
template <class T, class Visit>
SPECGCN_INLINE void for_each_tile(int64_t width, Visit visit) {
  constexpr int64_t kFull = kTileVectors * kLanes<T>;
  for (int64_t first = 0; first < width;) {
    const int64_t rest = width - first;
    int64_t span = rest < kFull ? rest : kFull;
    int64_t repeats = rest / span;
    const int64_t left = rest - span * repeats;
    if (left > 0 && left < kLanes<T> && --repeats == 0) span = kFull / 2, repeats = 1;
    visit_tile<T>(first, span, repeats, visit);
    first += span * repeats;
  }
}

}  // namespace
}  // namespace specgcn
