#include "sparse/operator.hpp"

#include <cmath>

#include "sparse/merge.hpp"

namespace specgcn {
namespace {

// The power of two to take out of the entries so that the largest is far from float32's limits. It
// is 1 unless the weights are extreme. Normalised operators never need it.
double gain_for(const Operator& op) {
  constexpr int kSafeExponent = 64;
  if (!op.left.empty() || !op.right.empty()) return 1;
  double largest = 0;
  for (double value : op.diagonal.empty() ? op.weights->data : op.diagonal)
    largest = std::max(largest, std::abs(value));
  const int exponent = largest > 0 && std::isfinite(largest) ? std::ilogb(largest) : 0;
  return std::ldexp(1.0, exponent - std::clamp(exponent, -kSafeExponent, kSafeExponent));
}

template <class T>
Array<T> entries_in(const Operator& op, const Traversal& traversal, double gain, int threads) {
  const int parts = op.weights->parts();
  const double factor = 1 / gain;
  Array<T> values(traversal.stored(op.pattern()) * parts);
  const auto put = [&](Offset place, Complex value) {
    values[place * parts] = static_cast<T>(value.real() * factor);
    if (parts == 2) values[place * parts + 1] = static_cast<T>(value.imag() * factor);
  };
  for_each_place(
      op.pattern(), traversal, threads,
      [&](Offset place, Offset row, Offset at) { put(place, op.entry(row, at)); },
      [&](Offset place) { put(place, 0); });
  return values;
}

template <class T>
Prepared<T> prepare(const Operator& op, const Traversal& traversal, bool with_values, int threads) {
  const Csr& csr = op.pattern();
  const auto by_row = [&](auto value_of) {
    Array<T> values(csr.rows);
    parallel_rows(csr.rows, 0, threads, [&](Offset row) {
      values[row] = static_cast<T>(value_of(traversal.node_at(row)));
    });
    return values;
  };
  const auto or_one = [](const Array<double>& divisors, Offset row) {
    return divisors.empty() ? 1 : divisors[row];
  };

  Prepared<T> form{};
  form.traversal = &traversal;
  if (with_values) {
    form.gain = gain_for(op);
    form.values = entries_in<T>(op, traversal, form.gain, threads);
  } else {
    form.gain = op.sign;
    if (!op.left.empty() || !op.right.empty())
      form.r = by_row([&](Offset i) { return 1 / (or_one(op.left, i) * or_one(op.right, i)); });
    if (!op.right.empty()) {
      form.scale = by_row([&](Offset i) { return 1 / op.right[i]; });
      form.unscale = by_row([&](Offset i) { return op.right[i]; });
    }
  }
  if (std::ranges::adjacent_find(op.diagonal, std::not_equal_to()) != op.diagonal.end())
    form.g = by_row([&](Offset i) { return op.diagonal[i] / form.gain; });
  else if (!op.diagonal.empty())
    form.shift = op.diagonal[0] * op.factor;
  form.gain *= op.factor;

  form.step.offsets = (traversal.planned() ? traversal.offsets : csr.indptr).data();
  form.step.indices = (traversal.planned() ? traversal.indices : csr.indices).data();
  form.step.consecutive = traversal.consecutive.data();
  form.step.firsts = traversal.firsts.data();
  form.step.places = traversal.renumbers() ? nullptr : data_or_null(traversal.order);
  form.step.values = form.values.data();
  form.step.kind = with_values ? std::max(op.weights->kind, Values::kReal) : Values::kNone;
  form.step.r = data_or_null(form.r);
  form.step.g = data_or_null(form.g);
  return form;
}

}  // namespace

template <class T>
const Prepared<T>& Operator::prepared(const Traversal& traversal, bool can_scale,
                                      int threads) const {
  const auto& forms = std::get<Forms<T>>(forms_);
  const bool unweighted = weights->kind == Values::kNone;
  const bool scaled = unweighted && can_scale && !right.empty();
  const bool with_values = !unweighted || (!scaled && !right.empty());
  const auto& form = forms.of[static_cast<int>(traversal.layout)][scaled];
  return form.get([&] { return prepare<T>(*this, traversal, with_values, threads); });
}

template const Prepared<float>& Operator::prepared(const Traversal&, bool, int) const;
template const Prepared<double>& Operator::prepared(const Traversal&, bool, int) const;

Factors flipped(const Operator& op, bool transpose, bool conjugate, bool hermitian) {
  Factors result = op;
  if (transpose) std::swap(result.left, result.right);
  if (transpose && !hermitian)
    result.weights = std::make_shared<Matrix>(transposed(*result.weights));
  if (conjugate != (transpose && hermitian) && result.weights->kind == Values::kComplex)
    result.weights = std::make_shared<Matrix>(conjugated(*result.weights));
  return result;
}

std::pair<Csr, Array<double>> assembled(const Operator& op, int threads) {
  const Csr& csr = op.pattern();
  const Outline outline{csr.rows, csr.columns, csr.entries(),
                        std::max(op.weights->kind, Values::kReal)};
  return arrays_by_rows(outline, threads, [&](Offset row, auto emit) {
    Offset at = csr.indptr[row];
    const Offset end = csr.indptr[row + 1];
    const auto copy = [&] { emit(csr.indices[at], op.factor * op.entry(row, at)); };
    if (!op.diagonal.empty() && op.diagonal[row] != 0) {
      for (; at < end && csr.indices[at] < row; ++at) copy();
      const bool has_loop = at < end && csr.indices[at] == row;
      emit(row, op.factor * (op.diagonal[row] + (has_loop ? op.entry(row, at++) : 0)));
    }
    for (; at < end; ++at) copy();
  });
}

Matrix sum(const Operator& a, const Operator& b, int threads) {
  // A matrix and its multiplier. An operator that is no more than that needs no copy.
  const auto term = [&](const Operator& op) -> std::pair<std::shared_ptr<const Matrix>, double> {
    if (op.left.empty() && op.right.empty() && op.diagonal.empty())
      return {op.weights, op.sign * op.factor};
    auto [csr, data] = assembled(op, threads);
    const Values kind = std::max(op.weights->kind, Values::kReal);
    Matrix entries{std::make_shared<Pattern>(std::move(csr)), kind, std::move(data)};
    return {std::make_shared<Matrix>(std::move(entries)), 1};
  };
  const auto first = term(a), second = term(b);
  const Values kind = std::max({a.weights->kind, b.weights->kind, Values::kReal});
  return merged(*first.first, *second.first, kind, threads, [&](Complex left, Complex right) {
    return checked_sum(first.second * left + second.second * right);
  });
}

}  // namespace specgcn
