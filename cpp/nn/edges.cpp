#include "nn/edges.hpp"

#include "simd/isa.hpp"

namespace specgcn {
namespace {

// Layers follow each other within microseconds, on arrays that another thread has just written. So
// a thread needs this many times the work that wakes it.
constexpr double kSharingCost = 6;
// Columns that a thread takes in a scatter: enough that two threads share no cache line.
constexpr Offset kScatterColumns = 64;

template <class T, class Body>
void for_each_chunk(const EdgeLayers<T>& layers, Body body) {
  const Traversal& traversal = layers.pattern.plain(layers.threads);
  const double work = traversal.cost.back() *
                      (1 + layers.channels * layers.heads * sizeof(T) / 64.0) / kSharingCost;
  for_each_share(traversal, threads_for(work, layers.threads),
                 [&](Index number) { body(traversal.chunks[number]); });
}

template <class T>
EdgePass<T> pass_of(const EdgeLayers<T>& layers, const T* values, const T* own, const T* x, T* out,
                    double slope = 0) {
  return {layers.pattern.indptr.data(),
          layers.pattern.indices.data(),
          layers.channels,
          layers.heads,
          values,
          own,
          x,
          out,
          static_cast<T>(slope)};
}

template <class T>
void multiply_chunk(const EdgePass<T>& pass, const Chunk& chunk) {
  if (pass.heads > 1) return kernels<T>().head_product(pass, chunk);
  RowStep<T> step{};
  step.offsets = pass.offsets;
  step.indices = pass.indices;
  step.values = pass.values;
  step.kind = Values::kReal;
  step.a = 1;
  step.x = pass.x;
  step.out = pass.out;
  step.width = pass.channels;
  kernels<T>().step(step, chunk);
}

template <class T>
void map_entries(const EdgeLayers<T>& layers, const Pointwise<T>& pass, const Chunk& chunk) {
  const auto& indptr = layers.pattern.indptr;
  kernels<T>().map(pass, indptr[chunk.begin] * layers.heads, indptr[chunk.end] * layers.heads);
}

}  // namespace

template <class T>
void EdgeLayers<T>::product(const T* values, const T* x, T* out) const {
  for_each_chunk(*this, [&](const Chunk& chunk) {
    multiply_chunk(pass_of<T>(*this, values, nullptr, x, out), chunk);
  });
}

template <class T>
void EdgeLayers<T>::sampled_product(const T* own, const T* x, T* out) const {
  for_each_chunk(*this, [&](const Chunk& chunk) {
    kernels<T>().sampled_product(pass_of<T>(*this, nullptr, own, x, out), chunk);
  });
}

template <class T>
void EdgeLayers<T>::maximum(const T* x, T* out, Index* winners) const {
  for_each_chunk(*this, [&](const Chunk& chunk) {
    kernels<T>().neighbour_max(pass_of<T>(*this, nullptr, nullptr, x, out), chunk, winners);
  });
}

template <class T>
void EdgeLayers<T>::maximum_pullback(const T* gradient, const Index* winners, T* out) const {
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

template <class T>
void EdgeLayers<T>::attend(const Attention& attention, T* weights, T* kept, T* out) const {
  const auto scores =
      pass_of<T>(*this, nullptr, attention.own, attention.other, weights, attention.slope);
  for_each_chunk(*this, [&](const Chunk& chunk) {
    kernels<T>().attention_scores(scores, chunk);
    map_entries(*this, Dropout{}.pass<T>(Map::kExp, weights, weights), chunk);
    kernels<T>().normalise_rows(scores, chunk);
    if (kept != weights)
      map_entries(*this, attention.dropout.template pass<T>(Map::kIdentity, weights, kept), chunk);
    multiply_chunk(pass_of<T>(*this, kept, nullptr, attention.x, out), chunk);
  });
}

template <class T>
void EdgeLayers<T>::attend_pullback(const Attention& attention, const T* weights, const T* gradient,
                                    T* scores, T* own) const {
  for_each_chunk(*this, [&](const Chunk& chunk) {
    kernels<T>().sampled_product(pass_of<T>(*this, nullptr, gradient, attention.x, scores), chunk);
    map_entries(*this, attention.dropout.template pass<T>(Map::kIdentity, scores, scores), chunk);
    kernels<T>().attention_pullback(
        pass_of(*this, weights, attention.own, attention.other, scores, attention.slope), chunk,
        own);
  });
}

template struct EdgeLayers<float>;
template struct EdgeLayers<double>;

}  // namespace specgcn
