// Layers on a fixed pattern whose values are new at every step.
//
// Signals are (rows, channels, heads), or have the heads first. Values are (entries, heads). All
// are contiguous.
#pragma once

#include "nn/elementwise.hpp"
#include "sparse/matrix.hpp"

namespace specgcn {

template <class T>
struct EdgeLayers {
  const Pattern& pattern;
  Offset channels, heads;
  int threads;
  bool heads_first = false;

  // out[i] = the sum over the entries (i, j) of values[i, j] x[j], head by head.
  // The values go through dropout on the way, by their `ids` if there are any.
  void product(const T* values, const T* x, T* out, Dropout dropout = {},
               const Index* ids = nullptr) const {
    for_each_chunk([&](const Chunk& chunk) {
      if (dropout.rate == 0) return multiply(values, x, out, chunk);
      const auto [begin, end] = values_of(chunk);
      Array<T> kept(end - begin);
      Pointwise<T> pass = dropout.pass(Map::kIdentity, values, kept.data() - begin);
      pass.ids = ids;
      kernels<T>().map(pass, begin, end);
      multiply(pass.out, x, out, chunk);
    });
  }

  // out[i, j] = own[i] . x[j] at the entries, head by head: the gradient of those values.
  void sampled_product(const T* own, const T* x, T* out) const {
    const auto operands = pass(nullptr, own, x, out);
    for_each_chunk([&](const Chunk& chunk) { kernels<T>().sampled_product(operands, chunk); });
  }

  // out[i] = the largest x[j] over the entries (i, j), and `winners` that j. An empty row gives 0
  // and -1. There is one head.
  void maximum(const T* x, T* out, Index* winners) const {
    const auto rows = pass(nullptr, nullptr, x, out);
    for_each_chunk(
        [&](const Chunk& chunk) { kernels<T>().neighbour_max(rows, chunk, false, winners); });
  }

  void maximum_pullback(const T* gradient, const Index* winners, T* out) const {
    const double work = static_cast<double>(pattern.rows) * channels;
    const Offset block = round_up(ceil_div(channels, threads_for(work, threads)), kScatterColumns);
    parallel_shares(channels, block, threads_for(work, threads), [&](Offset begin, Offset end) {
      for (Offset row = 0; row < pattern.columns; ++row)
        std::fill(out + row * channels + begin, out + row * channels + end, T{0});
      for (Offset at = 0; at < pattern.rows * channels; at += channels)
        for (Offset j = begin; j < end; ++j)
          if (const Offset winner = winners[at + j]; winner >= 0 && winner < pattern.columns)
            out[winner * channels + j] += gradient[at + j];
    });
  }

  // out[i] = the largest values[i, j] x[j], and `ties` the count of entries that reach it, which
  // share its gradient. Null values are ones.
  void tied_maximum(const T* values, const T* x, T* out, Index* ties) const {
    const auto rows = pass(values, nullptr, x, out);
    for_each_chunk(
        [&](const Chunk& chunk) { kernels<T>().neighbour_max(rows, chunk, true, ties); });
  }

  // On the transposed pattern, given the share of the gradient that each tie gets.
  void tied_maximum_pullback(const T* values, const T* x, const T* maxima, const T* shares, T* to_x,
                             T* to_values) const {
    const auto rows = pass(values, x, maxima, to_x);
    for_each_chunk([&](const Chunk& chunk) {
      kernels<T>().tied_max_pullback(rows, chunk, shares, to_values);
    });
  }

  struct Attention {
    const T *own, *other;  // (rows, heads): a node's part of a score, at either end of an entry
    const T* x;
    double slope;
    Dropout dropout;
    const T* factors = nullptr;  // (entries, heads): a dropout that the caller has drawn instead
  };

  // weights[i, j] = softmax over j of leaky_relu(own[i] + other[j]), `kept` the same after dropout,
  // and `out` the product with those. Without dropout, `kept` may be `weights`.
  void attend(const Attention& given, T* weights, T* kept, T* out) const {
    const auto scores = pass(nullptr, given.own, given.other, weights, given.slope);
    for_each_chunk([&](const Chunk& chunk) {
      kernels<T>().attention_scores(scores, chunk);
      map_entries(Dropout{}, Map::kExp, weights, weights, chunk);
      kernels<T>().normalise_rows(scores, chunk);
      if (kept != weights) drop(given, weights, kept, chunk);
      multiply(kept, given.x, out, chunk);
    });
  }

  // The gradients of `own` and `other`: the row and column sums of those of the scores.
  void attend_pullback(const Attention& given, const T* weights, const T* gradient, T* own,
                       T* other) const {
    Array<T> by_entry(pattern.entries() * heads);
    T* scores = by_entry.data();
    const auto softmax = pass(weights, given.own, given.other, scores, given.slope);
    for_each_chunk([&](const Chunk& chunk) {
      kernels<T>().sampled_product(pass(nullptr, gradient, given.x, scores), chunk);
      drop(given, scores, scores, chunk);
      kernels<T>().attention_pullback(softmax, chunk, own);
    });
    std::fill_n(other, pattern.columns * heads, T{0});
    for (Index column : pattern.indices)
      for (Offset head = 0; head < heads; ++head) other[column * heads + head] += *scores++;
  }

 private:
  // Layers follow each other within microseconds, on arrays that another thread has just written.
  // So a thread needs this many times the work that wakes it.
  static constexpr double kSharingCost = 6;
  // Columns that a thread takes in a scatter: enough that two threads share no cache line.
  static constexpr Offset kScatterColumns = 64;

  template <class Body>
  void for_each_chunk(Body body) const {
    const Traversal& traversal = pattern.traversal(Layout::kPlain, threads);
    const double work = traversal.cost.back() * (1 + channels * heads * sizeof(T) / 64.0);
    for_each_share(traversal, threads_for(work / kSharingCost, threads),
                   [&](Index number) { body(traversal.chunks[number]); });
  }

  // Where a chunk's part of an array of (entries, heads) begins and ends.
  std::pair<Offset, Offset> values_of(const Chunk& chunk) const {
    return {pattern.indptr[chunk.begin] * heads, pattern.indptr[chunk.end] * heads};
  }

  EdgePass<T> pass(const T* values, const T* own, const T* x, T* out, T slope = 0) const {
    const Csr& csr = pattern;
    return {csr.indptr.data(), csr.indices.data(), channels, heads, values, own, x, out, slope,
            heads_first};
  }

  void multiply(const T* values, const T* x, T* out, const Chunk& chunk) const {
    if (heads > 1) return kernels<T>().head_product(pass(values, nullptr, x, out), chunk);
    RowStep<T> step{};
    step.offsets = pattern.indptr.data();
    step.indices = pattern.indices.data();
    step.values = values;
    step.kind = Values::kReal;
    step.a = 1;
    step.x = x;
    step.out = out;
    step.width = channels;
    kernels<T>().step(step, chunk);
  }

  void drop(const Attention& given, const T* from, T* to, const Chunk& chunk) const {
    if (given.dropout.rate > 0) return map_entries(given.dropout, Map::kIdentity, from, to, chunk);
    const auto [begin, end] = values_of(chunk);
    if (given.factors)
      std::transform(from + begin, from + end, given.factors + begin, to + begin,
                     std::multiplies());
  }

  void map_entries(Dropout dropout, Map kind, const T* from, T* to, const Chunk& chunk) const {
    const auto [begin, end] = values_of(chunk);
    kernels<T>().map(dropout.pass(kind, from, to), begin, end);
  }
};

}  // namespace specgcn
