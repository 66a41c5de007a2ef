// Lanczos's two vectors, kept in the row order and scaling that the row step likes best.
#include <numeric>

#include "runner/runner.hpp"
#include "runner/sweep.hpp"
#include "runtime/isa.hpp"
#include "runtime/random.hpp"

namespace specgcn {
namespace {

// Products after which a run moves to the plan. Sums over chunks round differently there, so the
// move happens at this count whether or not the plan exists already.
constexpr int kProductsBeforePlan = 50;

class NativeSpace final : public KrylovSpace {
 public:
  NativeSpace(const Operator& op, int threads)
      : op_(op), requested_(threads), parts_(op.weights->parts()) {
    adopt(op.pattern().plain(threads));
    current_ = tabulate([&](Offset row, int part) {
      return signed_uniform(row * parts_ + part) * (form_->scale.empty() ? 1 : form_->scale[row]);
    });
    previous_ = tabulate([](Offset, int) { return 0.0; });
  }

  double multiply(double a, double c) override {
    if (products_++ == kProductsBeforePlan) move_to_plan();
    RowStep<double> step = form_->product(previous_.data(), a, current_.data(), 0, parts_);
    step.c = c;
    step.z = previous_.data();
    return sum_over_chunks([&](const Chunk& chunk) {
      kernels<double>().step(step, chunk);
      return dot(previous_, current_, chunk);
    });
  }

  double advance(double b) override {
    std::swap(previous_, current_);
    const double* terms[] = {current_.data(), previous_.data()};
    const double factors[] = {1, b};
    return sum_over_chunks([&](const Chunk& chunk) {
      kernels<double>().combine(current_.data(), terms, factors, 2, Offset{chunk.begin} * parts_,
                                Offset{chunk.end} * parts_);
      return dot(current_, current_, chunk);
    });
  }

 private:
  // A vector of value(row, part), followed by the row of zeros that a plan needs.
  template <class Value>
  Array<double> tabulate(Value value) const {
    const Offset rows = op_.pattern().rows;
    Array<double> vector((rows + 1) * parts_);
    parallel_rows(rows + 1, 0, requested_, [&](Offset row) {
      for (int part = 0; part < parts_; ++part)
        vector[row * parts_ + part] = row < rows ? value(row, part) : 0;
    });
    return vector;
  }

  void adopt(const Layout& layout) {
    form_ = &op_.prepared<double>(layout, true, requested_);
    threads_ = threads_for(static_cast<double>(layout.cost.back()), requested_);
    sums_.resize(layout.chunks.size());
    if (const auto& unscale = form_->unscale; !unscale.empty())
      weights_ = tabulate([&](Offset row, int) { return unscale[row] * unscale[row]; });
  }

  void move_to_plan() {
    const Layout& plan = op_.pattern().plan(requested_);
    adopt(plan);
    for (Array<double>* vector : {&current_, &previous_})
      *vector = tabulate(
          [&](Offset row, int part) { return (*vector)[plan.source_row(row) * parts_ + part]; });
  }

  double dot(const Array<double>& x, const Array<double>& y, const Chunk& chunk) const {
    const Offset first = Offset{chunk.begin} * parts_;
    return kernels<double>().dot(&x[first], &y[first],
                                 weights_.empty() ? nullptr : &weights_[first],
                                 Offset{chunk.end - chunk.begin} * parts_);
  }

  template <class Term>
  double sum_over_chunks(Term term) {
    const Layout& layout = *form_->layout;
    parallel(threads_, [&](Team& team) {
      const Index end = share_begin(layout, team.rank() + 1, team.size());
      for (Index i = share_begin(layout, team.rank(), team.size()); i < end; ++i, team.poll())
        sums_[i] = term(layout.chunks[i]);
    });
    return std::accumulate(sums_.begin(), sums_.end(), 0.0);
  }

  const Operator& op_;
  const int requested_, parts_;
  const Prepared<double>* form_ = nullptr;
  int threads_ = 1;
  Offset products_ = 0;
  Array<double> current_, previous_, weights_, sums_;
};

}  // namespace

std::unique_ptr<KrylovSpace> native_krylov_space(const Operator& op, int threads) {
  return std::make_unique<NativeSpace>(op, threads);
}

}  // namespace specgcn
