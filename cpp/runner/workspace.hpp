// The vectors of an iterative method, in the row order and the scaling that the row step runs on.
#pragma once

#include <numeric>

#include "simd/isa.hpp"
#include "sparse/operator.hpp"

namespace specgcn {

// Products after which an iteration moves to the plan. Sums over chunks round differently there, so
// the move happens at this count whether or not the plan exists already.
inline constexpr int kProductsBeforePlan = 20;

// Passes over float64 vectors of `width` columns, with sums that no thread count changes.
class Workspace {
 public:
  using Vector = Array<double>;

  Workspace(const Operator& op, Offset width, bool planned, int threads)
      : op_(op), width_(width), requested_(threads) {
    adopt(op.pattern().traversal(planned ? Layout::kPlan : Layout::kPlain, threads));
  }

  const Prepared<double>& form() const { return *form_; }
  const Traversal& traversal() const { return *form_->traversal; }

  // A vector of value(row, column), followed by zeros for the ghosts and for a plan's padding.
  template <class Value>
  Vector tabulate(Value value) const {
    const Offset rows = op_.pattern().rows, length = op_.pattern().columns + Offset{1};
    Vector vector(length * width_);
    parallel_rows(length, rows * width_, requested_, [&](Offset row) {
      for (Offset column = 0; column < width_; ++column)
        vector[row * width_ + column] = row < rows ? value(row, column) : 0;
    });
    return vector;
  }

  void move_to_plan(std::initializer_list<Vector*> vectors) {
    if (traversal().planned()) return;
    adopt(op_.pattern().traversal(Layout::kQuickPlan, requested_));
    for (Vector* vector : vectors)
      if (!vector->empty())
        *vector = tabulate([&](Offset row, Offset column) {
          return (*vector)[traversal().source_row(row) * width_ + column];
        });
  }

  // out = a M x + c out, on one chunk.
  void multiply(Vector& out, double a, const Vector& x, double c, const Chunk& chunk) const {
    RowStep<double> step = form_->product(out.data(), a, x.data(), 0, width_);
    step.c = c;
    step.z = c != 0 ? out.data() : nullptr;
    kernels<double>().step(step, chunk);
  }

  // y = a x + b y, on one chunk.
  void combine(Vector& y, double a, const Vector& x, double b, const Chunk& chunk) const {
    const double* terms[] = {y.data(), x.data()};
    const double factors[] = {b, a};
    kernels<double>().combine(y.data(), terms, factors, 2, chunk.begin * width_,
                              chunk.end * width_);
  }

  // Empty weights are ones.
  double dot(const Vector& x, const Vector& y, const Vector& weights, const Chunk& chunk) const {
    const Offset first = chunk.begin * width_;
    return kernels<double>().dot(&x[first], &y[first], weights.empty() ? nullptr : &weights[first],
                                 (chunk.end - chunk.begin) * width_);
  }

  template <class Term>
  double sum_over_chunks(Term term) {
    for_each_share(traversal(), threads_, [&](Index i) { sums_[i] = term(traversal().chunks[i]); });
    return std::accumulate(sums_.begin(), sums_.end(), 0.0);
  }

 private:
  void adopt(const Traversal& traversal) {
    form_ = &op_.prepared<double>(traversal, /*can_scale=*/true, requested_);
    threads_ = threads_to_iterate(traversal, width_, requested_);
    sums_.resize(traversal.chunks.size());
  }

  const Operator& op_;
  const Offset width_;
  const int requested_;
  const Prepared<double>* form_ = nullptr;
  int threads_ = 1;
  Vector sums_;
};

}  // namespace specgcn
