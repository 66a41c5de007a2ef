// Passes over the entries of a plain CSR pattern, for layers whose values change at every step.
//
// Signals are (rows, channels, heads) and values are (entries, heads). With the heads last, one
// vector holds the same quantity for several heads, and nothing is summed across its lanes.
#pragma once

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace specgcn {
namespace {

// Calls visit(vector, first) on disjoint spans of [first, count), with the widest vectors that fit.
template <class T, int Lanes = kLanes<T>, class Visit>
SPECGCN_INLINE void for_each_span(int64_t first, int64_t count, Visit visit) {
  for (; first + Lanes <= count; first += Lanes) visit(Pack<T, Lanes>{}, first);
  if constexpr (Lanes > 1) for_each_span<T, Lanes / 2>(first, count, visit);
}

// Calls visit(vector, first head, row, first entry, end entry).
template <class T, class Visit>
SPECGCN_INLINE void for_each_row(const EdgePass<T>& pass, const Chunk& chunk, Visit visit) {
  for_each_span<T>(0, pass.heads, [&](auto zero, int64_t head) SPECGCN_FUSED {
    for (int64_t row = chunk.begin; row < chunk.end; ++row)
      visit(zero, head, row, pass.offsets[row], pass.offsets[row + 1]);
  });
}

template <class T>
void head_product(EdgePass<T> pass, const Chunk& chunk) {
  const int64_t heads = pass.heads, width = pass.channels * heads;
  const auto on_row = [&]<class V>(V, int64_t head, int64_t row, auto begin,
                                   auto end) SPECGCN_FUSED {
    int64_t first = 0;
    const auto channels_by = [&]<int Count>() SPECGCN_FUSED {
      for (; first + Count * heads <= width; first += Count * heads) {
        V sums[Count] = {};
        for (int64_t at = begin; at < end; ++at) {
          const V value = load<V>(pass.values + at * heads + head);
          const T* x = pass.x + pass.indices[at] * width + first + head;
          SPECGCN_UNROLL for (int c = 0; c < Count; ++c) sums[c] += value * load<V>(x + c * heads);
        }
        SPECGCN_UNROLL for (int c = 0; c < Count; ++c)
            store(pass.out + row * width + first + c * heads + head, sums[c]);
      }
    };
    channels_by.template operator()<8>();
    channels_by.template operator()<1>();
  };
  for_each_row(pass, chunk, on_row);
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

// The sum of x[i] y[i] for i in [at, count).
template <class T, int Lanes = kLanes<T>>
SPECGCN_INLINE T short_dot(const T* x, const T* y, int64_t at, int64_t count) {
  using V = Pack<T, Lanes>;
  T total = 0;
  if (at + Lanes <= count) {
    V sum{};
    for (; at + Lanes <= count; at += Lanes) sum += load<V>(x + at) * load<V>(y + at);
    total = sum_lanes<T, Lanes>(sum);
  }
  if constexpr (Lanes > 1)
    if (at < count) total += short_dot<T, Lanes / 2>(x, y, at, count);
  return total;
}

template <class T>
void sampled_product(EdgePass<T> pass, const Chunk& chunk) {
  const int64_t heads = pass.heads, width = pass.channels * heads;
  const auto on_row = [&]<class V>(V, int64_t head, int64_t row, auto begin, auto end)
                          SPECGCN_FUSED {
                            const T* own = pass.own + row * width + head;
                            for (int64_t at = begin; at < end; ++at) {
                              const T* x = pass.x + pass.indices[at] * width + head;
                              V sum{};
                              if (sizeof(V) == sizeof(T) && heads == 1)
                                sum += short_dot(own, x, 0, width);
                              else
                                for (int64_t c = 0; c < width; c += heads)
                                  sum += load<V>(own + c) * load<V>(x + c);
                              store(pass.out + at * heads + head, sum);
                            }
                          };
  for_each_row(pass, chunk, on_row);
}

template <class T>
void neighbour_max(EdgePass<T> pass, const Chunk& chunk, int32_t* winners) {
  const int64_t width = pass.channels;
  for (int64_t row = chunk.begin; row < chunk.end; ++row) {
    const int64_t begin = pass.offsets[row], end = pass.offsets[row + 1];
    for_each_span<T>(0, width, [&]<class V>(V best, int64_t first) SPECGCN_FUSED {
      using Rows = Pack<int32_t, sizeof(V) / sizeof(T)>;
      Rows winner = Rows{} + (begin < end ? pass.indices[begin] : -1);
      if (begin < end) best = load<V>(pass.x + pass.indices[begin] * width + first);
      for (int64_t at = begin + 1; at < end; ++at) {
        const V x = load<V>(pass.x + pass.indices[at] * width + first);
        winner = __builtin_convertvector(x > best, Rows) ? Rows{} + pass.indices[at] : winner;
        best = x > best ? x : best;
      }
      store(pass.out + row * width + first, best);
      store(winners + row * width + first, winner);
    });
  }
}

template <class T, class V>
SPECGCN_INLINE V score(const EdgePass<T>& pass, int64_t row, int64_t at, int64_t head) {
  return load<V>(pass.own + row * pass.heads + head) +
         load<V>(pass.x + pass.indices[at] * pass.heads + head);
}

template <class T>
void attention_scores(EdgePass<T> pass, const Chunk& chunk) {
  const auto on_row = [&]<class V>(V largest, int64_t head, int64_t row, auto begin,
                                   auto end) SPECGCN_FUSED {
    largest -= __builtin_inff();
    for (int64_t at = begin; at < end; ++at) {
      V value = score<T, V>(pass, row, at, head);
      value = value > 0 ? value : pass.slope * value;
      largest = value > largest ? value : largest;
      store(pass.out + at * pass.heads + head, value);
    }
    for (T* out = pass.out + begin * pass.heads + head; begin < end; ++begin, out += pass.heads)
      store(out, load<V>(out) - largest);
  };
  for_each_row(pass, chunk, on_row);
}

template <class T>
void normalise_rows(EdgePass<T> pass, const Chunk& chunk) {
  const auto on_row = [&]<class V>(V sum, int64_t head, int64_t, auto begin, auto end)
                          SPECGCN_FUSED {
                            T* out = pass.out + head;
                            for (int64_t at = begin; at < end; ++at)
                              sum += load<V>(out + at * pass.heads);
                            const V factor = 1 / sum;
                            for (int64_t at = begin; at < end; ++at)
                              store(out + at * pass.heads, factor * load<V>(out + at * pass.heads));
                          };
  for_each_row(pass, chunk, on_row);
}

template <class T>
void attention_pullback(EdgePass<T> pass, const Chunk& chunk, T* row_sums) {
  const auto on_row = [&]<class V>(V sum, int64_t head, int64_t row, auto begin,
                                   auto end) SPECGCN_FUSED {
    const auto of = [&](const T* array, int64_t at) {
      return load<V>(array + at * pass.heads + head);
    };
    V mean{};
    for (int64_t at = begin; at < end; ++at) mean += of(pass.values, at) * of(pass.out, at);
    for (int64_t at = begin; at < end; ++at) {
      V gradient = of(pass.values, at) * (of(pass.out, at) - mean);
      gradient = score<T, V>(pass, row, at, head) > 0 ? gradient : pass.slope * gradient;
      store(pass.out + at * pass.heads + head, gradient);
      sum += gradient;
    }
    store(row_sums + row * pass.heads + head, sum);
  };
  for_each_row(pass, chunk, on_row);
}

}  // namespace
}  // namespace specgcn
