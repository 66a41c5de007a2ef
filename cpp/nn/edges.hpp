// Layers on a fixed pattern whose values are new at every step.
//
// Signals are (rows, channels, heads) and values are (entries, heads), all contiguous.
#pragma once

#include "nn/dense.hpp"
#include "sparse/matrix.hpp"

namespace specgcn {

template <class T>
struct EdgeLayers {
  const Pattern& pattern;
  Offset channels, heads;
  int threads;

  // out[i] = the sum over the entries (i, j) of values[i, j] x[j], head by head.
  void product(const T* values, const T* x, T* out) const;

  // out[i, j] = own[i] . x[j] at the entries, head by head: the gradient of those values.
  void sampled_product(const T* own, const T* x, T* out) const;

  // out[i] = the largest x[j] over the entries (i, j), and `winners` that j. An empty row gives 0
  // and -1. There is one head.
  void maximum(const T* x, T* out, Index* winners) const;
  void maximum_pullback(const T* gradient, const Index* winners, T* out) const;

  struct Attention {
    const T *own, *other;  // (rows, heads): a node's part of a score, at either end of an entry
    const T* x;
    double slope;
    Dropout dropout;
  };

  // weights[i, j] = softmax over j of leaky_relu(own[i] + other[j]), `kept` the same after dropout,
  // and `out` the product with those. Without dropout, `kept` may be `weights`.
  void attend(const Attention& attention, T* weights, T* kept, T* out) const;

  // The gradient of each entry's score, and its sum over each row, which is that of `own`.
  void attend_pullback(const Attention& attention, const T* weights, const T* gradient, T* scores,
                       T* own) const;
};

}  // namespace specgcn
