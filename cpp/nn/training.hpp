// The two ends of a training step: the loss, and the optimizer.
#pragma once

#include <cmath>

#include "nn/elementwise.hpp"

namespace specgcn {

// Rows of logits that stay in the cache together.
constexpr Offset kLossBlock = 256;
constexpr double kMomentum = 0.9, kSecondMomentum = 0.999, kAdamEpsilon = 1e-8;

// Whatever decays towards 0 would end up subnormal, where arithmetic can be very slow.
template <class T>
T flushed(T value) {
  return std::abs(value) < T(1e-18) ? 0 : value;
}

struct Update {
  double rate, decay;  // decay times the weight is added to its gradient
  Offset step;         // counted from 1
};

// With g the gradient plus decay times w, momentum is  m = 0.9 m + g,  w -= rate m.  Adam is
//   m = 0.9 m + 0.1 g,  v = 0.999 v + 0.001 g^2,  w -= rate m' / (sqrt(v') + epsilon),
// where m' and v' are divided by 1 - 0.9^step and 1 - 0.999^step, since they start at 0.
// It is Adam if there are `second` moments.
template <class T>
void update_weights(Update update, std::span<T> weights, const T* gradient, T* first, T* second,
                    int threads) {
  const double unbias = std::sqrt(1 - std::pow(kSecondMomentum, update.step));
  const T rate =
      second ? update.rate * unbias / (1 - std::pow(kMomentum, update.step)) : update.rate;
  const T decay = update.decay, epsilon = kAdamEpsilon * unbias;
  flat_pass(std::ssize(weights), 2, threads, [=](Offset begin, Offset end) {
    // The constants are captured by value, so the stores cannot alias them and the loop vectorises.
    const auto descend = [=](auto direction) {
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

// Weighted sums over the rows.
struct Classified {
  double loss = 0, correct = 0;
};

// Softmax cross-entropy at the listed rows of `logits`, which must be distinct. Unless `gradient`
// is null, it receives the gradient of the mean loss, for all rows. Null `weights` are ones.
template <class T>
Classified cross_entropy(std::span<const T> logits, Offset classes, std::span<const Offset> rows,
                         const Offset* labels, const double* weights, T* gradient, int threads) {
  const Offset count = std::ssize(rows);
  if (gradient)
    flat_pass(std::ssize(logits), 0.5, threads,
              [=](Offset begin, Offset end) { std::fill(gradient + begin, gradient + end, T{0}); });
  std::vector<Classified> parts(ceil_div(count, kLossBlock) + 1);
  const auto weight = [=](Offset i) { return weights ? weights[i] : 1; };
  const auto on_block = [&](Offset begin, Offset end) {
    Classified part;
    Array<T> block((end - begin) * classes);
    for (Offset i = begin; i < end; ++i) {
      const T* row = &logits[rows[i] * classes];
      T largest = row[0];
      for (Offset c = 1; c < classes; ++c) largest = std::max(largest, row[c]);
      for (Offset c = 0; c < classes; ++c) block[(i - begin) * classes + c] = row[c] - largest;
      part.loss += weight(i) * (largest - row[labels[i]]);
      if (row[labels[i]] == largest && std::find(row, row + classes, largest) == row + labels[i])
        part.correct += weight(i);
    }
    kernels<T>().map(Dropout{}.pass(Map::kExp, block.data(), block.data()), 0, std::ssize(block));
    for (Offset i = begin; i < end; ++i) {
      const T* odds = &block[(i - begin) * classes];
      T sum = 0;
      for (Offset c = 0; c < classes; ++c) sum += odds[c];
      part.loss += weight(i) * std::log(sum);
      if (!gradient) continue;
      T* row = gradient + rows[i] * classes;
      for (Offset c = 0; c < classes; ++c) row[c] = odds[c] * (T(weight(i)) / (sum * count));
      row[labels[i]] -= T(weight(i)) / count;
    }
    parts[begin / kLossBlock] = part;
  };
  parallel_shares(count, kLossBlock, threads_for(count * (classes + 8.0), threads), on_block);
  Classified total;
  for (const Classified& part : parts) total.loss += part.loss, total.correct += part.correct;
  return total;
}

}  // namespace specgcn
