// The steps of training that involve no graph.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/array.hpp"
#include "runtime/random.hpp"
#include "simd/kernels.hpp"

namespace specgcn {

// Drops each element with chance `rate`, by its place and the seed alone, and scales up the rest.
struct Dropout {
  double rate = 0;
  std::uint64_t seed = 0;

  template <class T>
  Pointwise<T> pass(Map kind, const T* x, T* out) const {
    // ReLU's output is 0 wherever it was dropped, so its pullback needs no random bits.
    const auto threshold =
        static_cast<std::uint32_t>(kind == Map::kReluPullback ? 0 : rate * 0x1p32);
    return {kind,           x,      nullptr, out, static_cast<T>(1 / (1 - rate)), threshold,
            scramble(seed), nullptr};
  }
};

template <class T>
void run_pointwise(const Pointwise<T>& pass, Offset count, int threads);

// out = a x + b y.
template <class T>
void mix(T a, const T* x, T b, const T* y, T* out, Offset count, int threads);

// out[i] = from[rows[i]], where `from` has `length` rows of `width`. Throws for a row outside it.
template <class T>
void gather_rows(const T* from, Offset length, Offset width, std::span<const Index> rows, T* out,
                 int threads);

struct Update {
  double rate, decay;  // decay times the weight is added to its gradient
  Offset step;         // counted from 1
};

// Adam if there are second moments, or else SGD with momentum.
template <class T>
void update_weights(Update update, std::span<T> weights, const T* gradient, T* first, T* second,
                    int threads);

struct Classified {
  double loss = 0;  // summed over the rows
  Offset correct = 0;
};

// Softmax cross-entropy at the listed rows of `logits`, which must be distinct. Unless `gradient`
// is null, it receives the gradient of the mean loss, for all rows.
template <class T>
Classified cross_entropy(std::span<const T> logits, Offset classes, std::span<const Offset> rows,
                         const Offset* labels, T* gradient, int threads);

}  // namespace specgcn
