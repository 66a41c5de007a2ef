// GCC/Clang vector types, and how a row of any width is covered with them.
#pragma once

#include <stdint.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#endif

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

template <class T, int Lanes>
SPECGCN_INLINE T sum_lanes(Pack<T, Lanes> vector) {
  if constexpr (Lanes == 1) {
    return vector[0];
  } else {
    Pack<T, Lanes / 2> halves[2];
    __builtin_memcpy(halves, &vector, sizeof vector);
    return sum_lanes<T, Lanes / 2>(halves[0] + halves[1]);
  }
}

// The vectors that a flat pass takes at a time.
constexpr int kTileVectors = 4;

// Columns [first, first + span) of a row, in Count vectors. Where the span is no multiple of Lanes,
// the last vector overlaps the one before it. So no width needs a scalar tail, and
// nothing outside the row is touched.
template <int LanesPerVector, int Vectors, bool IsRow>
struct Tile {
  static constexpr int Lanes = LanesPerVector, Count = Vectors;
  // The vectors are exactly a row, as in a panel, so all addresses follow at compile time.
  static constexpr bool kIsRow = IsRow;
  int64_t first, span;

  SPECGCN_INLINE int64_t at(int vector) const {
    return !IsRow && vector > 0 && vector == Count - 1 ? span - Lanes : vector * Lanes;
  }

  // With AVX-512, a row that is short of one vector takes one masked vector.
  template <class V, class T>
  SPECGCN_INLINE V read(const T* from) const {
#if defined(__AVX512F__)
    if constexpr (!IsRow && Count == 1 && sizeof(V) == 64)
      return V(_mm512_maskz_loadu_epi32(words<T>(), from));
    if constexpr (!IsRow && Count == 1 && sizeof(V) == 32)
      return V(_mm256_maskz_loadu_epi32(words<T>(), from));
#endif
    return load<V>(from);
  }

  template <class V, class T>
  SPECGCN_INLINE void write(T* to, V vector) const {
#if defined(__AVX512F__)
    if constexpr (!IsRow && Count == 1 && sizeof(V) == 64)
      return _mm512_mask_storeu_epi32(to, words<T>(), __m512i(vector));
    if constexpr (!IsRow && Count == 1 && sizeof(V) == 32)
      return _mm256_mask_storeu_epi32(to, words<T>(), __m256i(vector));
#endif
    store(to, vector);
  }

  template <class T>
  SPECGCN_INLINE unsigned words() const {
    return (1u << span * sizeof(T) / 4) - 1;
  }
};

// A row of `width` columns, as `count` tiles. They do not overlap, so a step can work in place.
template <int Lanes, int Count, bool Several, bool IsRow = false>
struct Tiles {
  using Tile = specgcn::Tile<Lanes, Count, IsRow>;
  int64_t width, count;

  template <class Visit>
  SPECGCN_INLINE void each(Visit visit) const {
    if constexpr (!Several) return visit(Tile{0, width});
    for (int64_t first = 0, later = count - 1; later >= 0; --later) {
      const int64_t room = width - first - later * (Count - 1) * Lanes;
      const int64_t span = room < Count * Lanes ? room : Count * Lanes;
      visit(Tile{first, span});
      first += span;
    }
  }
};

// Calls visit(tiles) with the fewest tiles of up to Most vectors that cover `width` columns. Only a
// row that is narrower than a vector gets narrow vectors.
template <class T, int Most, int Lanes = kLanes<T>, int Count = Most, class Visit>
SPECGCN_INLINE void with_tiles(int64_t width, Visit visit) {
  if constexpr (kVectorBytes == 64 && Lanes * sizeof(T) >= 32)
    if (Lanes / 2 < width && width < Lanes) return visit(Tiles<Lanes, 1, false>{width, 1});
  if constexpr (Lanes > 1)
    if (width < Lanes) return with_tiles<T, Most, Lanes / 2, (Lanes > 2 ? 2 : 1)>(width, visit);
  const int64_t vectors = (width + Lanes - 1) / Lanes, count = (vectors + Most - 1) / Most;
  if constexpr (Count > 1)
    if (vectors <= count * (Count - 1)) return with_tiles<T, Most, Lanes, Count - 1>(width, visit);
  if constexpr ((Count & (Count - 1)) == 0 && (Count == 1 || Lanes == kLanes<T>))
    if (width == Count * Lanes) return visit(Tiles<Lanes, Count, false, true>{width, 1});
  if constexpr (Count > 1 && (kVectorBytes < 64 || Lanes == kLanes<T> || Lanes * sizeof(T) < 16))
    visit(Tiles<Lanes, Count, (Lanes == kLanes<T> && 2 * Count > Most)>{width, count});
}

}  // namespace
}  // namespace specgcn
