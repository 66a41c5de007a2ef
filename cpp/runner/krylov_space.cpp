// Lanczos's two vectors. They are scaled like the operator's signals, so inner products are
// weighted.
#include "runner/runner.hpp"
#include "runner/workspace.hpp"
#include "runtime/random.hpp"

namespace specgcn {
namespace {

class NativeSpace final : public KrylovSpace {
 public:
  NativeSpace(const Operator& op, int threads)
      : work_(op, op.weights->parts(), true, false, threads) {
    const auto& scale = work_.form().scale;
    current_ = work_.tabulate([&, parts = op.weights->parts()](Offset row, Offset part) {
      return signed_uniform(row * parts + part) * (scale.empty() ? 1 : scale[row]);
    });
    previous_ = work_.tabulate([](Offset, Offset) { return 0.0; });
    if (const auto& unscale = work_.form().unscale; !unscale.empty())
      weights_ = work_.tabulate([&](Offset row, Offset) { return unscale[row] * unscale[row]; });
  }

  double multiply(double a, double c) override {
    if (products_++ == kProductsBeforePlan) work_.move_to_plan({&current_, &previous_, &weights_});
    return work_.sum_over_chunks([&](const Chunk& chunk) {
      work_.multiply(previous_, a, current_, c, chunk);
      return work_.dot(previous_, current_, weights_, chunk);
    });
  }

  double advance(double b) override {
    std::swap(previous_, current_);
    return work_.sum_over_chunks([&](const Chunk& chunk) {
      work_.combine(current_, b, previous_, 1, chunk);
      return work_.dot(current_, current_, weights_, chunk);
    });
  }

 private:
  Workspace work_;
  Offset products_ = 0;
  Workspace::Vector current_, previous_, weights_;
};

}  // namespace

std::unique_ptr<KrylovSpace> native_krylov_space(const Operator& op, int threads) {
  return std::make_unique<NativeSpace>(op, threads);
}

}  // namespace specgcn
