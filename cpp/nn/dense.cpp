#include "nn/dense.hpp"

#include <cmath>
#include <stdexcept>

#include "runtime/parallel.hpp"
#include "simd/isa.hpp"

namespace specgcn {
namespace {

// Elements of a flat pass that are as much work as one entry of a product.
constexpr double kElementsPerEntry = 6;
// Elements between looks for Ctrl-C, and rows of logits that stay in the cache together.
constexpr Offset kFlatBlock = 16384, kLossBlock = 256;
constexpr double kMomentum = 0.9, kSecondMomentum = 0.999, kEpsilon = 1e-8;

template <class Body>
void flat_pass(Offset count, double weight, int threads, Body body) {
  parallel_shares(count, kFlatBlock, threads_for(weight * count / kElementsPerEntry, threads),
                  body);
}

// Whatever decays towards 0 would end up subnormal, where arithmetic can be very slow.
template <class T>
T flushed(T value) {
  return std::abs(value) < T(1e-18) ? 0 : value;
}

}  // namespace

template <class T>
void run_pointwise(const Pointwise<T>& pass, Offset count, int threads) {
  flat_pass(count, 1, threads,
            [&](Offset begin, Offset end) { kernels<T>().map(pass, begin, end); });
}

template <class T>
void mix(T a, const T* x, T b, const T* y, T* out, Offset count, int threads) {
  const T *terms[] = {x, y}, factors[] = {a, b};
  flat_pass(count, 1, threads, [&](Offset begin, Offset end) {
    kernels<T>().combine(out, terms, factors, 2, begin, end);
  });
}

template <class T>
void gather_rows(const T* from, Offset length, Offset width, std::span<const Index> rows, T* out,
                 int threads) {
  const Offset count = std::ssize(rows);
  parallel_shares(
      count, ceil_div(kFlatBlock, width + 1),
      threads_for(count * (1 + width / kElementsPerEntry), threads), [&](Offset begin, Offset end) {
        int outside = 0;
        const auto last = static_cast<Index>(std::min<Offset>(length - 1, INT32_MAX));
        for (Offset i = begin; i < end; ++i) outside |= rows[i] < 0 || rows[i] > last;
        if (outside) throw std::invalid_argument("a row number is out of range");
        kernels<T>().move({from, rows.data(), width, out, nullptr, width, nullptr, width}, begin,
                          end);
      });
}

// With g the gradient plus decay times w, momentum is  m = 0.9 m + g,  w -= rate m.  Adam is
//   m = 0.9 m + 0.1 g,  v = 0.999 v + 0.001 g^2,  w -= rate m' / (sqrt(v') + epsilon),
// where m' and v' are divided by 1 - 0.9^step and 1 - 0.999^step, since they start at 0.
template <class T>
void update_weights(Update update, std::span<T> weights, const T* gradient, T* first, T* second,
                    int threads) {
  const double unbias = std::sqrt(1 - std::pow(kSecondMomentum, update.step));
  const T rate =
      second ? update.rate * unbias / (1 - std::pow(kMomentum, update.step)) : update.rate;
  const T decay = update.decay, epsilon = kEpsilon * unbias;
  flat_pass(std::ssize(weights), 2, threads, [=](Offset begin, Offset end) {
    const auto descend = [&](auto direction) {
      for (Offset i = begin; i < end; ++i)
        weights[i] = flushed(weights[i] - rate * direction(i, gradient[i] + decay * weights[i]));
    };
    if (!second)
      return descend(
          [=](Offset i, T g) { return first[i] = flushed(T(kMomentum) * first[i] + g); });
    descend([=](Offset i, T g) {
      const T mean = first[i] = flushed(T(kMomentum) * first[i] + T(1 - kMomentum) * g);
      const T square = second[i] =
          T(kSecondMomentum) * second[i] + T(1 - kSecondMomentum) * (g * g + T(1e-30));
      return mean / (std::sqrt(square) + epsilon);
    });
  });
}

template <class T>
Classified cross_entropy(std::span<const T> logits, Offset classes, std::span<const Offset> rows,
                         const Offset* labels, T* gradient, int threads) {
  const Offset count = std::ssize(rows);
  if (gradient)
    flat_pass(std::ssize(logits), 0.5, threads,
              [=](Offset begin, Offset end) { std::fill(gradient + begin, gradient + end, T{0}); });
  std::vector<Classified> parts(ceil_div(count, kLossBlock) + 1);
  const auto on_block = [&](Offset begin, Offset end) {
    Classified part;
    Array<T> block((end - begin) * classes);
    for (Offset i = begin; i < end; ++i) {
      const T* row = &logits[rows[i] * classes];
      T largest = row[0];
      for (Offset c = 1; c < classes; ++c) largest = std::max(largest, row[c]);
      for (Offset c = 0; c < classes; ++c) block[(i - begin) * classes + c] = row[c] - largest;
      part.loss += largest - row[labels[i]];
      part.correct +=
          row[labels[i]] == largest && std::find(row, row + classes, largest) == row + labels[i];
    }
    kernels<T>().map(Dropout{}.pass(Map::kExp, block.data(), block.data()), 0, std::ssize(block));
    for (Offset i = begin; i < end; ++i) {
      const T* odds = &block[(i - begin) * classes];
      T sum = 0;
      for (Offset c = 0; c < classes; ++c) sum += odds[c];
      part.loss += std::log(sum);
      if (!gradient) continue;
      T* row = gradient + rows[i] * classes;
      for (Offset c = 0; c < classes; ++c) row[c] = odds[c] * (1 / (sum * count));
      row[labels[i]] -= T{1} / count;
    }
    parts[begin / kLossBlock] = part;
  };
  parallel_shares(count, kLossBlock, threads_for(count * (classes + 8.0), threads), on_block);
  Classified total;
  for (const Classified& part : parts) total.loss += part.loss, total.correct += part.correct;
  return total;
}

#define SPECGCN_INSTANTIATE(T)                                                           \
  template void run_pointwise(const Pointwise<T>&, Offset, int);                         \
  template void mix(T, const T*, T, const T*, T*, Offset, int);                          \
  template void gather_rows(const T*, Offset, Offset, std::span<const Index>, T*, int);  \
  template void update_weights(Update, std::span<T>, const T*, T*, T*, int);             \
  template Classified cross_entropy(std::span<const T>, Offset, std::span<const Offset>, \
                                    const Offset*, T*, int);
SPECGCN_INSTANTIATE(float)
SPECGCN_INSTANTIATE(double)

}  // namespace specgcn
