// The largest message that each row of a plain CSR pattern receives, channel by channel.
#pragma once

#include "simd/edges.hpp"

namespace specgcn {
namespace {

template <bool CountsTies, class T>
void largest_messages(const EdgePass<T> pass, const Chunk& chunk, int32_t* records) {
  const int64_t width = pass.channels;
  for (int64_t row = chunk.begin; row < chunk.end; ++row) {
    const int64_t begin = pass.offsets[row], end = pass.offsets[row + 1];
    for_each_span<T>(0, width, [&]<class V>(V best, int64_t first) SPECGCN_FUSED {
      using Record = Pack<int32_t, sizeof(V) / sizeof(T)>;
      const auto message = [&](int64_t at) SPECGCN_FUSED {
        const V x = load<V>(pass.x + pass.indices[at] * width + first);
        return CountsTies && pass.values ? pass.values[at] * x : x;
      };
      const auto fresh = [&](int64_t at) { return Record{} + (CountsTies ? 1 : pass.indices[at]); };
      Record record = begin < end ? fresh(begin) : Record{} - !CountsTies;
      if (begin < end) best = message(begin);
      for (int64_t at = begin + 1; at < end; ++at) {
        const V x = message(at);
        if constexpr (CountsTies) record -= __builtin_convertvector(x == best, Record);
        record = __builtin_convertvector(x > best, Record) ? fresh(at) : record;
        best = x > best ? x : best;
        best = x != x ? x : best;  // NaN passes through
      }
      store(pass.out + row * width + first, best);
      store(records + row * width + first, record);
    });
  }
}

template <class T>
void neighbour_max(EdgePass<T> pass, const Chunk& chunk, bool counts_ties, int32_t* records) {
  (counts_ties ? largest_messages<true, T> : largest_messages<false, T>)(pass, chunk, records);
}

template <class T>
void tied_max_pullback(EdgePass<T> pass, const Chunk& chunk, const T* shares, T* to_values) {
  const int64_t width = pass.channels;
  for (int64_t row = chunk.begin; row < chunk.end; ++row) {
    const int64_t begin = pass.offsets[row], end = pass.offsets[row + 1];
    for (int64_t at = begin; to_values && at < end; ++at) to_values[at] = 0;
    for_each_span<T>(0, width, [&]<class V>(V sum, int64_t first) SPECGCN_FUSED {
      const V own = load<V>(pass.own + row * width + first);
      for (int64_t at = begin; at < end; ++at) {
        const int64_t place = pass.indices[at] * width + first;
        const T value = pass.values ? pass.values[at] : 1;
        const V share = value * own == load<V>(pass.x + place) ? load<V>(shares + place) : V{};
        sum += value * share;
        if (to_values) to_values[at] += sum_lanes<T, sizeof(V) / sizeof(T)>(share * own);
      }
      store(pass.out + row * width + first, sum);
    });
  }
}

}  // namespace
}  // namespace specgcn
