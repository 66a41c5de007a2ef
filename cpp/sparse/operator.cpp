#include "sparse/operator.hpp"

#include <bit>
#include <cmath>

#include "sparse/by_rows.hpp"

namespace specgcn {
namespace {

// The power of two to take out of the entries so that the largest is far from float32's limits. It
// is 1 unless the weights are extreme. Normalised operators never need it.
double gain_for(const Operator& op) {
  constexpr int kSafeExponent = 64;
  if (!op.left.empty() || !op.right.empty()) return 1;
  const Array<double>& values = op.diagonal.empty() ? op.weights->data : op.diagonal;
  std::int16_t highest = 0;  // of the exponents' bits, whose maximum vectorises
  for (double value : values)
    highest = std::max<std::int16_t>(highest, std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff);
  if (std::abs(highest - 1023) <= kSafeExponent) return 1;
  double largest = 0;
  for (double value : values) largest = std::max(largest, std::abs(value));
  const int exponent = largest > 0 && std::isfinite(largest) ? std::ilogb(largest) : 0;
  return std::ldexp(1.0, exponent - std::clamp(exponent, -kSafeExponent, kSafeExponent));
}

// Calls visit(Complex{}) for a complex kind, and else visit(double{}).
template <class Visit>
auto with_value_type(Values kind, Visit visit) {
  return kind == Values::kComplex ? visit(Complex{}) : visit(double{});
}

template <class T>
Array<T> entries_in(const Operator& op, const Traversal& traversal, double gain, int threads) {
  Array<T> values(traversal.stored(op.pattern()) * op.weights->parts());
  with_value_type(op.weights->kind, [&, factor = 1 / gain, parts = values.data()]<class V>(V) {
    const auto put = [=](Offset place, V value) {
      if constexpr (std::is_same_v<V, Complex>) {
        parts[2 * place] = static_cast<T>(value.real() * factor);
        parts[2 * place + 1] = static_cast<T>(value.imag() * factor);
      } else {
        parts[place] = static_cast<T>(value * factor);
      }
    };
    for_each_place(
        op.pattern(), traversal, threads,
        [=, entry = Entries<V>(op), columns = op.pattern().indices.data()](
            Offset place, Offset row, Offset at) { put(place, entry(row, columns[at], at)); },
        [&](Offset place) { put(place, 0); });
  });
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
    form.gain = op.sign * gain_for(op);
    // Where the values would be a copy of W's, the step reads those.
    const bool is_copy =
        !traversal.planned() && op.left.empty() && op.right.empty() && form.gain == op.sign;
    if constexpr (std::is_same_v<T, double>)
      form.step.values = is_copy ? data_or_null(op.weights->data) : nullptr;
    if (!form.step.values) {
      form.values = entries_in<T>(op, traversal, form.gain, threads);
      form.step.values = form.values.data();
    }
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
    form.shift = op.diagonal[0];

  form.step.offsets = (traversal.planned() ? traversal.offsets : csr.indptr).data();
  form.step.indices = (traversal.planned() ? traversal.indices : csr.indices).data();
  form.step.consecutive = traversal.consecutive.data();
  form.step.firsts = traversal.firsts.data();
  form.step.places = traversal.renumbers() ? nullptr : data_or_null(traversal.order);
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
  const Values kind = std::max(op.weights->kind, Values::kReal);
  return with_value_type(kind, [&]<class V>(V) {
    const Entries<V> entry(op);
    return arrays_by_rows({csr.rows, csr.columns, csr.entries(), kind}, threads,
                          [&](Offset row, auto emit) {
                            with_diagonal(row, op.diagonal_at(row), emit, [&](auto pass) {
                              for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at)
                                pass(csr.indices[at], entry(row, csr.indices[at], at));
                            });
                          });
  });
}

Matrix sum(double x, const Operator& a, double y, const Operator& b, int threads) {
  const Csr &first = a.pattern(), &second = b.pattern();
  if (first.rows != second.rows || first.columns != second.columns)
    throw std::invalid_argument("the two operators differ in shape");
  const Values kind = std::max({a.weights->kind, b.weights->kind, Values::kReal});
  const Outline outline{first.rows, first.columns, 4 * (first.entries() + second.entries()), kind};
  return with_value_type(kind, [&]<class V>(V) {
    const Entries<V> left(a), right(b);
    return matrix_by_rows(outline, threads, [&, x, y, left, right](Offset row, auto emit) {
      with_diagonal(row, x * a.diagonal_at(row) + y * b.diagonal_at(row), emit, [&](auto pass) {
        walk_both(first, second, row, [&](Index column, Offset i, Offset j) {
          const auto one = [&] { return x * left(row, column, i); };
          const auto other = [&] { return y * right(row, column, j); };
          pass(column, j < 0 ? one() : i < 0 ? other() : one() + other());
        });
      });
    });
  });
}

}  // namespace specgcn
