// Layer and batch normalisation, fused with what follows it in a residual block:
//   out = skip + dropout(relu(scale (x - mean) / deviation + shift)).
//
// Each block of rows goes through all of that while it is in cache. The pullback works out the
// norm and the dropout again, so nothing but x is kept for it. simd/norms.hpp has its formulas.
#pragma once

#include "nn/elementwise.hpp"

namespace specgcn {

template <class T>
struct Norm {
  NormPass<T> pass;
  Offset rows;
  Dropout dropout;
  int threads;

  // `skip` may be null.
  void forward(const T* skip) const {
    const Map activation = pass.rectified ? Map::kRelu : Map::kIdentity;
    const T *terms[] = {pass.out, skip}, ones[] = {1, 1};
    for_each_block([&](Offset begin, Offset end) {
      const Offset first = begin * pass.width, last = end * pass.width;
      kernels<T>().normalise(pass, begin, end);
      if (pass.rectified || dropout.rate > 0)
        kernels<T>().map(dropout.pass(activation, pass.out, pass.out), first, last);
      if (skip) kernels<T>().combine(pass.out, terms, ones, 2, first, last);
    });
  }

  // Writes the gradient of x to `pass.out`, and those of scale and then shift to `to_weights`.
  // `of_batch` says that the columns' means and deviations were those of x, and so move with it.
  void pullback(const T* gradient, bool of_batch, T* to_weights) const {
    const Offset width = pass.width;
    column_sums(to_weights, [&](Offset begin, Offset end, T* sums) {
      kernels<T>().map(dropout.pass(Map::kIdentity, gradient, pass.out), begin * width,
                       end * width);
      kernels<T>().norm_slopes(pass, begin, end, sums);
    });
    if (!pass.mean) return;
    Array<T> means(2 * width, T{0});
    for (Offset i = 0; of_batch && i < 2 * width; ++i)
      means[i] = to_weights[i] * pass.scale[i % width] / static_cast<T>(rows);
    for_each_block([&](Offset begin, Offset end) {
      kernels<T>().centre_slopes(pass, begin, end, means.data());
    });
  }

  // The columns' means, and then their variances. The second pass is about the first one's means,
  // so a large offset costs no accuracy.
  void moments(T* out) const {
    const Offset width = pass.width;
    Array<T> centre(width, T{0});
    NormPass<T> about = pass;
    about.mean = centre.data();
    for (int passes = 2; passes > 0; --passes) {
      column_sums(out, [&](Offset begin, Offset end, T* sums) {
        kernels<T>().column_moments(about, begin, end, sums);
      });
      for (Offset i = 0; i < width; ++i) {
        const T shift = out[i] / static_cast<T>(rows);
        out[width + i] = std::max<T>(out[width + i] / static_cast<T>(rows) - shift * shift, 0);
        out[i] = centre[i] += shift;
      }
    }
  }

 private:
  // A block stays in the first-level cache, but has enough rows to repay its own column sums.
  static constexpr Offset kBlockElements = 4096, kFewestBlockRows = 32;
  // A norm is this many flat passes of work.
  static constexpr double kPasses = 3;

  Offset block_rows() const {
    return std::max(kFewestBlockRows, kBlockElements / std::max<Offset>(pass.width, 1));
  }

  template <class Body>
  void for_each_block(Body body) const {
    const double work = kPasses * static_cast<double>(rows * pass.width) / kElementsPerEntry;
    parallel_shares(rows, block_rows(), threads_for(work, threads), body);
  }

  // Two sums for each column, to which add(begin, end, sums) gives each block's part.
  template <class Add>
  void column_sums(T* out, Add add) const {
    const Offset count = 2 * pass.width, block = block_rows();
    Array<T> parts((rows / block + 1) * count, T{0});
    for_each_block(
        [&](Offset begin, Offset end) { add(begin, end, parts.data() + begin / block * count); });
    Array<double> totals(count, 0.0);
    for (Offset at = 0; at < std::ssize(parts); at += count)
      for (Offset i = 0; i < count; ++i) totals[i] += parts[at + i];
    std::ranges::copy(totals, out);
  }
};

}  // namespace specgcn
