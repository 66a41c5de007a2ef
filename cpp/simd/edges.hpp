// Passes over the entries of a plain CSR pattern, for layers whose values change at every step.
//
// Values are (entries, heads). Where signals are (rows, channels, heads), one vector holds the same
// quantity for several heads, and nothing is summed across its lanes. Where the heads come first,
// as in PyG, it holds channels of one head.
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

// The row of x that is due a few entries after `at`, to be fetched meanwhile.
template <class T>
SPECGCN_INLINE const T* row_ahead(const EdgePass<T>& pass, const Chunk& chunk, int64_t at) {
  constexpr int64_t kLookahead = 10;
  const int64_t due = at + kLookahead < pass.offsets[chunk.end] ? at + kLookahead : at;
  return pass.x + pass.indices[due] * pass.channels * pass.heads;
}

// Where a head is no whole number of vectors, its last one overlaps the one before.
template <class T, int Lanes = kLanes<T>>
void heads_first_product(const EdgePass<T> pass, const Chunk& chunk) {
  if constexpr (Lanes > 1)
    if (pass.channels < Lanes) return heads_first_product<T, Lanes / 2>(pass, chunk);
  using V = Vector<T, Lanes>;
  const int64_t width = pass.channels * pass.heads, per_head = (pass.channels + Lanes - 1) / Lanes;
  int64_t first = 0;
  const auto vectors_by = [&]<int Count>() SPECGCN_FUSED {
    for (; first + Count <= pass.heads * per_head; first += Count) {
      int64_t head[Count], column[Count];
      for (int v = 0; v < Count; ++v) {
        const int64_t channel = (first + v) % per_head * Lanes, last = pass.channels - Lanes;
        head[v] = (first + v) / per_head;
        column[v] = head[v] * pass.channels + (channel < last ? channel : last);
      }
      for (int64_t row = chunk.begin; row < chunk.end; ++row) {
        V sums[Count] = {};
        for (int64_t at = pass.offsets[row]; at < pass.offsets[row + 1]; ++at) {
          const T *x = pass.x + pass.indices[at] * width, *ahead = row_ahead(pass, chunk, at);
          SPECGCN_UNROLL for (int v = 0; v < Count; ++v) {
            if (v * sizeof(V) % 64 == 0) __builtin_prefetch(ahead + column[v]);
            sums[v] += pass.values[at * pass.heads + head[v]] * load<V>(x + column[v]);
          }
        }
        SPECGCN_UNROLL for (int v = 0; v < Count; ++v)
            store(pass.out + row * width + column[v], sums[v]);
      }
    }
  };
  vectors_by.template operator()<8>();
  vectors_by.template operator()<4>();
  vectors_by.template operator()<2>();
  vectors_by.template operator()<1>();
}

template <class T>
void head_product(EdgePass<T> pass, const Chunk& chunk) {
  if (pass.heads_first) return heads_first_product(pass, chunk);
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

template <class T, int Lanes = kLanes<T>>
void heads_first_sampled_product(const EdgePass<T> pass, const Chunk& chunk) {
  if constexpr (Lanes > 1)
    if (pass.channels < Lanes) return heads_first_sampled_product<T, Lanes / 2>(pass, chunk);
  using V = Pack<T, Lanes>;
  const int64_t channels = pass.channels, width = channels * pass.heads, last = channels - Lanes;
  // The lanes of a head's last vector that do not overlap the one before.
  V lanes;
  SPECGCN_UNROLL for (int lane = 0; lane < Lanes; ++lane) lanes[lane] = lane;
  const auto is_new = lanes >= T((Lanes - channels % Lanes) % Lanes);
  for (int64_t row = chunk.begin; row < chunk.end; ++row) {
    for (int64_t at = pass.offsets[row]; at < pass.offsets[row + 1]; ++at) {
      const T *own = pass.own + row * width, *x = pass.x + pass.indices[at] * width;
      const T* ahead = row_ahead(pass, chunk, at);
      for (int64_t i = 0; i < width; i += 64 / sizeof(T)) __builtin_prefetch(ahead + i);
      for (int64_t head = 0; head < pass.heads; ++head, own += channels, x += channels) {
        V sum = channels > 0 ? load<V>(own + last) * load<V>(x + last) : V{};
        sum = is_new ? sum : V{};
        for (int64_t c = 0; c < last; c += Lanes) sum += load<V>(own + c) * load<V>(x + c);
        pass.out[at * pass.heads + head] = sum_lanes<T, Lanes>(sum);
      }
    }
  }
}

template <class T>
void sampled_product(EdgePass<T> pass, const Chunk& chunk) {
  const int64_t heads = pass.heads, width = pass.channels * heads;
  if (pass.heads_first || heads == 1) return heads_first_sampled_product(pass, chunk);
  const auto on_row = [&]<class V>(V, int64_t head, int64_t row, auto begin, auto end)
                          SPECGCN_FUSED {
                            const T* own = pass.own + row * width + head;
                            for (int64_t at = begin; at < end; ++at) {
                              const T* x = pass.x + pass.indices[at] * width + head;
                              V sum{};
                              for (int64_t c = 0; c < width; c += heads)
                                sum += load<V>(own + c) * load<V>(x + c);
                              store(pass.out + at * heads + head, sum);
                            }
                          };
  for_each_row(pass, chunk, on_row);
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
