#include "bindings/tensors.hpp"
#include "nn/edges.hpp"
#include "nn/sampling.hpp"

namespace specgcn {
namespace {

// The layers for a signal `x` that has a row for each column of the pattern.
template <class T>
EdgeLayers<T> layers_for(const Matrix& matrix, const Tensor<T>& x, Offset heads, int threads) {
  require(x.ndim() > 0 && x.shape(0) == matrix.pattern->columns,
          "the signal needs a row for each node");
  Offset width = 1;
  for (py::ssize_t axis = 1; axis < x.ndim(); ++axis) width *= x.shape(axis);
  require(heads == 1 || (heads > 1 && x.ndim() > 1 && x.shape(x.ndim() - 1) == heads),
          "the signal's last axis must be the heads");
  return {*matrix.pattern, width / heads, heads, threads};
}

std::vector<py::ssize_t> with_rows(const py::array& array, Offset rows) {
  auto shape = shape_of(array);
  shape.at(0) = rows;
  return shape;
}

// With a stack of signals (count, columns, ...), each is multiplied, and the results are stacked.
py::array product(const Matrix& matrix, const py::array& entries, const py::array& signal,
                  bool stacked, int threads, double rate, std::uint64_t seed,
                  const std::optional<Tensor<Index>>& ids) {
  const Dropout dropout(rate, seed);
  return with_real_type(signal, [&]<class T>(T) {
    const Tensor<T> values(entries), all(signal);
    require(values.ndim() > 0 && values.ndim() <= 2 && values.shape(0) == matrix.pattern->entries(),
            "there must be a value for each entry");
    require(!ids || ids->size() == values.size());
    const Offset count = stacked ? all.shape(0) : 1;
    const Tensor<T> x(stacked ? py::object(all[py::int_(0)]) : py::object(all));
    const auto layers = layers_for(matrix, x, values.ndim() == 2 ? values.shape(1) : 1, threads);
    auto shape = shape_of(all);
    shape[stacked] = matrix.pattern->rows;
    const Output<T> out(shape);
    const Offset from = x.size(), to = matrix.pattern->rows * layers.channels * layers.heads;
    without_gil([&] {
      for (Offset i = 0; i < count; ++i)
        layers.product(values.data(), all.data() + i * from, out.data + i * to, dropout,
                       ids ? ids->data() : nullptr);
    });
    return out.array;
  });
}

py::array sampled_product(const Matrix& matrix, const py::array& left, const py::array& right,
                          Offset heads, int threads) {
  return with_real_type(right, [&]<class T>(T) {
    const Tensor<T> own(left), x(right);
    const auto layers = layers_for(matrix, x, heads, threads);
    require(shape_of(own) == with_rows(x, matrix.pattern->rows));
    const Output<T> out({matrix.pattern->entries(), heads});
    without_gil([&] { layers.sampled_product(own.data(), x.data(), out.data); });
    return out.array;
  });
}

py::tuple maximum(const Matrix& matrix, const py::array& signal) {
  return with_real_type(signal, [&]<class T>(T) -> py::tuple {
    const Tensor<T> x(signal);
    const auto layers = layers_for(matrix, x, 1, kDefaultThreads);
    const Output<T> out(with_rows(x, matrix.pattern->rows));
    const Output<Index> winners(shape_of(out.array));
    without_gil([&] { layers.maximum(x.data(), out.data, winners.data); });
    return py::make_tuple(out.array, winners.array);
  });
}

py::array maximum_pullback(const Matrix& matrix, const py::array& slope,
                           const Tensor<Index>& winners) {
  return with_real_type(slope, [&]<class T>(T) {
    const Tensor<T> gradient(slope);
    require(shape_of(gradient) == with_rows(winners, matrix.pattern->rows));
    const Output<T> out(with_rows(gradient, matrix.pattern->columns));
    const auto layers = layers_for(matrix, Tensor<T>(out.array), 1, kDefaultThreads);
    without_gil([&] { layers.maximum_pullback(gradient.data(), winners.data(), out.data); });
    return out.array;
  });
}

// The checked arguments of attention, which its pullback takes too.
template <class T>
struct AttentionCall {
  AttentionCall(const Matrix& matrix, const py::array& signal, const py::array& scores,
                double slope, Dropout dropout)
      : x(signal),
        both(scores),
        layers(layers_for(matrix, x, x.shape(2), kDefaultThreads)),
        attention{both.data(), both.data() + both.size() / 2, x.data(), slope, dropout} {
    require(x.ndim() == 3 && x.shape(0) == matrix.pattern->rows &&
            both.size() == 2 * x.shape(0) * layers.heads);
  }

  const Tensor<T> x, both;  // both: each node's score as a row, then as a column
  const EdgeLayers<T> layers;
  const typename EdgeLayers<T>::Attention attention;
  const Output<T> by_entry{std::vector<py::ssize_t>{layers.pattern.entries(), layers.heads}};
};

// Returns the output, the weights, and the weights after dropout.
py::tuple attend(const Matrix& matrix, const py::array& signal, const py::array& scores,
                 double slope, double rate, std::uint64_t seed) {
  return with_real_type(signal, [&]<class T>(T) -> py::tuple {
    const AttentionCall<T> call(matrix, signal, scores, slope, {rate, seed});
    const Output<T> out(shape_of(call.x)), &weights = call.by_entry;
    const Output<T> kept = rate > 0 ? Output<T>(shape_of(weights.array)) : weights;
    without_gil([&] { call.layers.attend(call.attention, weights.data, kept.data, out.data); });
    return py::make_tuple(out.array, weights.array, kept.array);
  });
}

// Returns the gradient of each entry's score, and its sum over each row.
py::tuple attend_pullback(const Matrix& matrix, const py::array& signal, const py::array& scores,
                          const py::array& found, const py::array& to_output, double slope,
                          double rate, std::uint64_t seed) {
  return with_real_type(signal, [&]<class T>(T) -> py::tuple {
    const AttentionCall<T> call(matrix, signal, scores, slope, {rate, seed});
    const Tensor<T> weights(found), gradient(to_output);
    require(weights.size() == call.by_entry.array.size() && shape_of(gradient) == shape_of(call.x));
    const Output<T> by_row({call.x.shape(0), call.layers.heads});
    without_gil([&] {
      call.layers.attend_pullback(call.attention, weights.data(), gradient.data(),
                                  call.by_entry.data, by_row.data);
    });
    return py::make_tuple(call.by_entry.array, by_row.array);
  });
}

// from[rows], for an array of any real rows.
py::array take(const py::array& array, const Tensor<Index>& rows, int threads) {
  return with_real_type(array, [&]<class T>(T) {
    const Tensor<T> from(array);
    const Output<T> out(with_rows(from, rows.size()));
    const Offset length = from.shape(0), width = length ? from.size() / length : 0;
    without_gil([&] { gather_rows(from.data(), length, width, span_of(rows), out.data, threads); });
    return out.array;
  });
}

Sample sampled(const Matrix& matrix, const Tensor<Offset>& rows, Offset fanout,
               std::uint64_t seed) {
  return sample_neighbours(matrix, span_of(rows), fanout, seed);
}

}  // namespace

void bind_graph_layers(py::module_& module) {
  module.def("product", product, "pattern"_a, "values"_a, "x"_a, "stacked"_a = false,
             "threads"_a = 0, "rate"_a = 0, "seed"_a = 0, "ids"_a = py::none());
  module.def("sampled_product", sampled_product, "pattern"_a, "left"_a, "right"_a, "heads"_a,
             "threads"_a = 0);
  module.def("maximum", maximum, "pattern"_a, "x"_a);
  module.def("maximum_pullback", maximum_pullback, "pattern"_a, "gradient"_a, "winners"_a);
  module.def("attend", attend, "pattern"_a, "x"_a, "scores"_a, "slope"_a, "rate"_a, "seed"_a);
  module.def("attend_pullback", attend_pullback, "pattern"_a, "x"_a, "scores"_a, "weights"_a,
             "gradient"_a, "slope"_a, "rate"_a, "seed"_a);
  module.def("take", take, "array"_a, "rows"_a, "threads"_a = 0);
  module.def("sample_neighbours", sampled, "adjacency"_a, "rows"_a, "fanout"_a, "seed"_a,
             Released());
}

}  // namespace specgcn
