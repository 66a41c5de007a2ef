#include "bindings/tensors.hpp"
#include "nn/matmul.hpp"
#include "nn/nonzeros.hpp"
#include "nn/training.hpp"

namespace specgcn {
namespace {

// Views one matrix or a stack of them, replacing `array` by a copy if it has another type.
template <class T>
Strided<T> strided(py::array& array) {
  if (!py::array_t<T>::check_(array) || !(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_))
    array = Tensor<T>(array);
  const auto stride = [&](py::ssize_t axis, Offset unused) {
    return axis >= 0 && array.shape(axis) > 1 ? array.strides(axis) / Offset{sizeof(T)} : unused;
  };
  const auto axes = array.ndim();
  return {static_cast<const T*>(array.data()), stride(axes - 3, 0), stride(axes - 2, 0),
          stride(axes - 1, 1)};
}

// The product is added to `into`, if that is given.
py::array matmul(py::array a, py::array b, const std::optional<py::array>& bias, bool summed,
                 const std::optional<py::array>& into, int threads) {
  require(std::min(a.ndim(), b.ndim()) >= 2 && std::max(a.ndim(), b.ndim()) <= 3);
  const auto batches_of = [](const py::array& m) { return m.ndim() == 3 ? m.shape(0) : 1; };
  const Offset batches = std::max(batches_of(a), batches_of(b));
  const Offset rows = a.shape(a.ndim() - 2), inner = a.shape(a.ndim() - 1),
               columns = b.shape(b.ndim() - 1);
  require(inner == b.shape(b.ndim() - 2) && (!bias || bias->size() == columns));
  require(std::min(batches_of(a), batches_of(b)) == 1 ||
          (batches_of(a) == batches_of(b) && batches > 0));
  return with_real_type(a, [&]<class T>(T) {
    const auto offsets = bias ? std::optional(Tensor<T>(*bias)) : std::nullopt;
    const T* added = offsets ? offsets->data() : nullptr;
    const Matmul<T> job{strided<T>(a), strided<T>(b), batches,         rows, inner, columns,
                        summed,        added,         into.has_value()};
    const bool stacked = !summed && a.ndim() + b.ndim() > 4;
    const auto shape = stacked ? std::vector<py::ssize_t>{batches, rows, columns}
                               : std::vector<py::ssize_t>{rows, columns};
    const bool fits =
        !into || (py::array_t<T, py::array::c_style>::check_(*into) && shape_of(*into) == shape);
    require(fits && !(into && bias), "`into` must be laid out as the product, and takes no bias");
    const Output<T> out = into ? Output<T>(*into) : Output<T>(shape);
    without_gil([&] { multiply(job, out.data, threads); });
    return out.array;
  });
}

py::object nonzeros_of(const py::array& matrix, double most_share, int threads) {
  return with_real_type(matrix, [&]<class T>(T) {
    const Tensor<T> x(matrix);
    require(x.ndim() == 2 && std::max(x.shape(0), x.shape(1)) <= INT32_MAX);
    const Index rows = x.shape(0), columns = x.shape(1);
    return py::cast(
        without_gil([&] { return few_nonzeros(x.data(), rows, columns, most_share, threads); }));
  });
}

py::object nonzero_rows_of(const py::array& matrix, double most_share, int threads) {
  return with_real_type(matrix, [&]<class T>(T) {
    const Tensor<T> x(matrix);
    require(x.ndim() == 2);
    if (x.shape(0) > INT32_MAX) return py::object(py::none());
    const Offset rows = x.shape(0), columns = x.shape(1);
    return py::cast(without_gil(
        [&] { return few_nonzero_rows(x.data(), rows, columns, most_share, threads); }));
  });
}

py::array pointwise(Map kind, const py::array& values, const std::optional<py::array>& output,
                    double rate, std::uint64_t seed, const std::optional<Tensor<Index>>& ids,
                    bool in_place) {
  return with_real_type(values, [&]<class T>(T) {
    const Tensor<T> x(values), y(output ? *output : x);
    require(y.size() == x.size() && (!ids || ids->size() == x.size()));
    const Output<T> out = in_place ? Output<T>(x) : Output<T>(shape_of(x));
    Pointwise<T> pass = Dropout{rate, seed}.pass(kind, x.data(), out.data);
    pass.y = y.data();
    pass.ids = ids ? ids->data() : nullptr;
    without_gil([&, count = x.size()] { run_pointwise(pass, count, kDefaultThreads); });
    return out.array;
  });
}

py::array mixed(double a, const py::array& first, double b, const py::array& second) {
  return with_real_type(first, [&]<class T>(T) {
    const Tensor<T> x(first), y(second);
    require(shape_of(x) == shape_of(y));
    const Output<T> out(shape_of(x));
    without_gil([&, count = x.size()] {
      mix<T>(a, x.data(), b, y.data(), out.data, count, kDefaultThreads);
    });
    return out.array;
  });
}

// `moments` is (1, ...) for momentum and (2, ...) for Adam.
void update(py::array weights, const py::array& gradient, py::array moments, double rate,
            double decay, Offset step) {
  with_elements<float, double>(weights, [&]<class T>(std::span<const T> values) {
    const Tensor<T> slope(gradient);
    const std::size_t size = values.size(),
                      held = with_elements<T>(moments, std::identity()).size();
    require(span_of(slope).size() == size && (held == size || held == 2 * size));
    const std::span target(static_cast<T*>(weights.mutable_data()), size);
    T* first = static_cast<T*>(moments.mutable_data());
    without_gil([&] {
      update_weights({rate, decay, step}, target, slope.data(), first,
                     held > size ? first + size : nullptr, kDefaultThreads);
    });
  });
}

py::tuple classified(const py::array& scores, const Tensor<Offset>& rows,
                     const Tensor<Offset>& labels, bool with_gradient,
                     const std::optional<Tensor<double>>& weights) {
  require(scores.ndim() == 2 && rows.size() == labels.size() &&
          (!weights || weights->size() == rows.size()));
  const auto below = [](Offset limit) { return [=](Offset i) { return i >= 0 && i < limit; }; };
  require(std::ranges::all_of(span_of(rows), below(scores.shape(0))) &&
              std::ranges::all_of(span_of(labels), below(scores.shape(1))),
          "a row or a label is out of range");
  return with_real_type(scores, [&]<class T>(T) -> py::tuple {
    const Tensor<T> logits(scores);
    const Output<T> gradient({with_gradient ? logits.shape(0) : 0, logits.shape(1)});
    const Classified total = without_gil([&] {
      return cross_entropy(span_of(logits), logits.shape(1), span_of(rows), labels.data(),
                           weights ? weights->data() : nullptr,
                           with_gradient ? gradient.data : nullptr, kDefaultThreads);
    });
    return py::make_tuple(total.loss, total.correct, gradient.array);
  });
}

}  // namespace

void bind_dense_layers(py::module_& module) {
  py::enum_<Map>(module, "Map")
      .value("identity", Map::kIdentity)
      .value("relu", Map::kRelu)
      .value("elu", Map::kElu)
      .value("relu_pullback", Map::kReluPullback)
      .value("elu_pullback", Map::kEluPullback);
  module.def("matmul", matmul, "a"_a, "b"_a, "bias"_a = py::none(), "summed"_a = false,
             "into"_a = py::none(), "threads"_a = 0);
  module.def("few_nonzeros", nonzeros_of, "x"_a, "most_share"_a, "threads"_a);
  module.def("few_nonzero_rows", nonzero_rows_of, "x"_a, "most_share"_a, "threads"_a);
  module.def("pointwise", pointwise, "kind"_a, "x"_a, "output"_a = py::none(), "rate"_a = 0.0,
             "seed"_a = 0, "ids"_a = py::none(), "in_place"_a = false);
  module.def("mix", mixed, "a"_a, "x"_a, "b"_a, "y"_a);
  module.def("update", update, "weights"_a, "gradient"_a, "moments"_a, "rate"_a, "decay"_a,
             "step"_a);
  module.def("cross_entropy", classified, "logits"_a, "rows"_a, "labels"_a, "with_gradient"_a,
             "weights"_a = py::none());
}

}  // namespace specgcn
