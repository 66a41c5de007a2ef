// Passes over flat arrays: activations, dropout, sums and gathers.
#pragma once

#include <span>
#include <stdexcept>

#include "runtime/parallel.hpp"
#include "runtime/random.hpp"
#include "simd/isa.hpp"

namespace specgcn {

// Elements of a flat pass that are as much work as one entry of a product.
constexpr double kElementsPerEntry = 6;
// Elements between looks for Ctrl-C.
constexpr Offset kFlatBlock = 16384;

template <class Body>
void flat_pass(Offset count, double weight, int threads, Body body) {
  const double work = weight * count / kElementsPerEntry;
  parallel_shares(count, kFlatBlock, threads_for(work, threads), body);
}

// Drops each element with chance `rate`, by its place and the seed alone, and scales up the rest.
struct Dropout {
  const double rate;
  const std::uint64_t seed;

  Dropout(double rate = 0, std::uint64_t seed = 0) : rate(rate), seed(seed) {
    if (!(rate >= 0 && rate < 1))
      throw std::invalid_argument("a dropout rate must be at least 0 and below 1");
  }

  template <class T>
  Pointwise<T> pass(Map kind, const T* x, T* out) const {
    // ReLU's output is 0 wherever it was dropped, so its pullback needs no random bits.
    const auto threshold =
        static_cast<std::uint32_t>(kind == Map::kReluPullback ? 0 : rate * 0x1p32);
    const T scale = 1 / (1 - rate);
    return {kind, x, nullptr, out, scale, threshold, scramble(seed), nullptr};
  }
};

template <class T>
void run_pointwise(const Pointwise<T>& pass, Offset count, int threads) {
  flat_pass(count, 1, threads,
            [&](Offset begin, Offset end) { kernels<T>().map(pass, begin, end); });
}

// out = a x + b y.
template <class T>
void mix(T a, const T* x, T b, const T* y, T* out, Offset count, int threads) {
  const T *terms[] = {x, y}, factors[] = {a, b};
  flat_pass(count, 1, threads, [&](Offset begin, Offset end) {
    kernels<T>().combine(out, terms, factors, 2, begin, end);
  });
}

// out[i] = from[rows[i]], where `from` has `length` rows of `width`. Throws for a row outside it.
template <class T>
void gather_rows(const T* from, Offset length, Offset width, std::span<const Index> rows, T* out,
                 int threads) {
  const Offset count = std::ssize(rows);
  threads = threads_for(count * (1 + width / kElementsPerEntry), threads);
  parallel_shares(count, ceil_div(kFlatBlock, width + 1), threads, [&](Offset begin, Offset end) {
    int outside = 0;
    const auto last = static_cast<Index>(std::min<Offset>(length - 1, INT32_MAX));
    for (Offset i = begin; i < end; ++i) outside |= rows[i] < 0 || rows[i] > last;
    if (outside) throw std::invalid_argument("a row number is out of range");
    kernels<T>().move({from, rows.data(), width, out, nullptr, width, nullptr, width}, begin, end);
  });
}

}  // namespace specgcn
