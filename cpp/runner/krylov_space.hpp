// Lanczos's two vectors. Their rows are multiplied by Prepared::scale, which the weights of the
// inner product undo.
#pragma once

#include "runner/halo.hpp"
#include "runner/workspace.hpp"
#include "runtime/random.hpp"
#include "spectral/lanczos.hpp"

namespace specgcn {

class NativeSpace final : public KrylovSpace {
 public:
  NativeSpace(const Operator& op, int threads, Halo* halo)
      : parts_(op.weights->parts()), halo_(halo), work_(op, parts_, halo != nullptr, threads) {
    const auto& scale = work_.form().scale;
    current_ = work_.tabulate([&, first = halo ? halo->first_row() : 0](Offset row, Offset part) {
      const Offset node = first + work_.traversal().source_row(row);
      return signed_uniform(node * parts_ + part) * (scale.empty() ? 1 : scale[row]);
    });
    previous_ = work_.tabulate([](Offset, Offset) { return 0.0; });
    if (const auto& unscale = work_.form().unscale; !unscale.empty())
      weights_ = work_.tabulate([&](Offset row, Offset) { return unscale[row] * unscale[row]; });
    if (halo) halo->ready(parts_);
  }

  double multiply(double a, double c) override {
    if (products_++ == kProductsBeforePlan) work_.move_to_plan({&current_, &previous_, &weights_});
    const auto sum_over = [&](bool boundary) {
      const Traversal& traversal = work_.traversal();
      return work_.sum_over_chunks([&](const Chunk& chunk) {
        if ((&chunk - traversal.chunks.data() < traversal.boundary) != boundary) return 0.0;
        work_.multiply(previous_, a, current_, c, chunk);
        return work_.dot(previous_, current_, weights_, chunk);
      });
    };
    if (!halo_) return sum_over(false);
    halo_->start(current_.data(), parts_, parts_);
    const double interior = sum_over(false);
    halo_->finish();
    return halo_->sum(interior + sum_over(true));
  }

  double advance(double b) override {
    std::swap(previous_, current_);
    const double square = work_.sum_over_chunks([&](const Chunk& chunk) {
      work_.combine(current_, b, previous_, 1, chunk);
      return work_.dot(current_, current_, weights_, chunk);
    });
    return halo_ ? halo_->sum(square) : square;
  }

 private:
  const Offset parts_;
  Halo* const halo_;
  Workspace work_;
  Offset products_ = 0;
  Workspace::Vector current_, previous_, weights_;
};

}  // namespace specgcn
