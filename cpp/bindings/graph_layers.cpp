#include "bindings/tensors.hpp"
#include "nn/edges.hpp"
#include "nn/sampling.hpp"

namespace specgcn {
namespace {

// The layers for a signal `x` that has a row for each column of the pattern.
template <class T>
EdgeLayers<T> layers_for(const Matrix& matrix, const Tensor<T>& x, Offset heads, int threads,
                         bool heads_first = false) {
  require(x.ndim() > 0 && x.shape(0) == matrix.pattern->columns,
          "the signal needs a row for each node");
  Offset width = 1;
  for (py::ssize_t axis = 1; axis < x.ndim(); ++axis) width *= x.shape(axis);
  require(
      heads == 1 || (heads > 1 && x.ndim() > 1 && x.shape(heads_first ? 1 : x.ndim() - 1) == heads),
      "the signal's last axis must be the heads, unless they come first");
  return {*matrix.pattern, width / heads, heads, threads, heads_first};
}

// Values that may be left out, with `count` for each entry.
template <class T>
struct OptionalValues {
  OptionalValues(const std::optional<py::array>& given, const Matrix& matrix, Offset count)
      : array(given), data(array ? array->data() : nullptr) {
    require(!array || array->size() == matrix.pattern->entries() * count);
  }

  const std::optional<Tensor<T>> array;
  const T* data;
};

std::vector<py::ssize_t> with_rows(const py::array& array, Offset rows) {
  auto shape = shape_of(array);
  shape.at(0) = rows;
  return shape;
}

// With a stack of signals (count, columns, ...), each is multiplied, and the results are stacked.
py::array product(const Matrix& matrix, const py::array& entries, const py::array& signal,
                  bool stacked, int threads, double rate, std::uint64_t seed,
                  const std::optional<Tensor<Index>>& ids, bool heads_first) {
  const Dropout dropout(rate, seed);
  return with_real_type(signal, [&]<class T>(T) {
    const Tensor<T> values(entries), all(signal);
    require(values.ndim() > 0 && values.ndim() <= 2 && values.shape(0) == matrix.pattern->entries(),
            "there must be a value for each entry");
    require(!ids || ids->size() == values.size());
    const Offset count = stacked ? all.shape(0) : 1;
    const Tensor<T> x(stacked ? py::object(all[py::int_(0)]) : py::object(all));
    const auto layers =
        layers_for(matrix, x, values.ndim() == 2 ? values.shape(1) : 1, threads, heads_first);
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

py::tuple tied_maximum(const Matrix& matrix, const std::optional<py::array>& entries,
                       const py::array& signal, int threads) {
  return with_real_type(signal, [&]<class T>(T) -> py::tuple {
    const Tensor<T> x(signal);
    const OptionalValues<T> values(entries, matrix, 1);
    const auto layers = layers_for(matrix, x, 1, threads);
    const Output<T> out(with_rows(x, matrix.pattern->rows));
    const Output<Index> ties(shape_of(out.array));
    without_gil([&] { layers.tied_maximum(values.data, x.data(), out.data, ties.data); });
    return py::make_tuple(out.array, ties.array);
  });
}

// Returns the gradient of x, and that of the values if it is wanted.
py::tuple tied_maximum_pullback(const Matrix& transposed, const std::optional<py::array>& entries,
                                const py::array& signal, const py::array& found,
                                const py::array& shared, bool to_values, int threads) {
  return with_real_type(signal, [&]<class T>(T) -> py::tuple {
    const Tensor<T> x(signal), maxima(found), shares(shared);
    const OptionalValues<T> values(entries, transposed, 1);
    const auto layers = layers_for(transposed, maxima, 1, threads);
    require(shape_of(x) == with_rows(maxima, transposed.pattern->rows) &&
            shape_of(shares) == shape_of(maxima));
    const Output<T> to_x(shape_of(x)),
        by_entry(std::vector<py::ssize_t>{to_values * transposed.pattern->entries()});
    without_gil([&] {
      layers.tied_maximum_pullback(values.data, x.data(), maxima.data(), shares.data(), to_x.data,
                                   to_values ? by_entry.data : nullptr);
    });
    return py::make_tuple(to_x.array, by_entry.array);
  });
}

// The arguments of attention, which its pullback takes too.
struct AttentionCall {
  std::shared_ptr<const Matrix> held;
  py::array signal, own_scores, other_scores;
  double slope, rate;
  std::uint64_t seed;
  std::optional<py::array> drawn;
  bool heads_first;
  int threads;

  // Calls visit(layers, attention, the shape of the output).
  template <class Visit>
  py::tuple checked(Visit visit) const {
    return with_real_type(signal, [&]<class T>(T) -> py::tuple {
      const Tensor<T> x(signal), own(own_scores), other(other_scores);
      require(held && x.ndim() == 3);
      const Matrix& matrix = *held;
      const auto layers = layers_for(matrix, x, x.shape(heads_first ? 1 : 2), threads, heads_first);
      require(own.size() == layers.pattern.rows * layers.heads &&
              other.size() == layers.pattern.columns * layers.heads);
      const OptionalValues<T> factors(drawn, matrix, layers.heads);
      return visit(layers,
                   typename EdgeLayers<T>::Attention{
                       own.data(), other.data(), x.data(), slope, {rate, seed}, factors.data},
                   with_rows(x, layers.pattern.rows));
    });
  }

  // Returns the output, the weights, and the weights after dropout.
  py::tuple attend() const {
    return checked([&]<class T>(const EdgeLayers<T>& layers, const auto& given, const auto& shape) {
      const std::vector<py::ssize_t> by_entry{layers.pattern.entries(), layers.heads};
      const Output<T> out(shape), weights(by_entry);
      const Output<T> kept = rate > 0 || drawn ? Output<T>(by_entry) : weights;
      without_gil([&] { layers.attend(given, weights.data, kept.data, out.data); });
      return py::make_tuple(out.array, weights.array, kept.array);
    });
  }

  // Returns the gradients of the two scores.
  py::tuple pull_back(const py::array& found, const py::array& to_output) const {
    return checked([&]<class T>(const EdgeLayers<T>& layers, const auto& given, const auto& shape) {
      const Tensor<T> weights(found), gradient(to_output);
      require(weights.size() == layers.pattern.entries() * layers.heads &&
              shape_of(gradient) == shape);
      const Output<T> own(shape_of(own_scores)), other(shape_of(other_scores));
      without_gil([&] {
        layers.attend_pullback(given, weights.data(), gradient.data(), own.data, other.data);
      });
      return py::make_tuple(own.array, other.array);
    });
  }
};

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
             "threads"_a = 0, "rate"_a = 0, "seed"_a = 0, "ids"_a = py::none(),
             "heads_first"_a = false);
  module.def("sampled_product", sampled_product, "pattern"_a, "left"_a, "right"_a, "heads"_a,
             "threads"_a = 0);
  module.def("maximum", maximum, "pattern"_a, "x"_a);
  module.def("maximum_pullback", maximum_pullback, "pattern"_a, "gradient"_a, "winners"_a);
  module.def("tied_maximum", tied_maximum, "pattern"_a, "values"_a, "x"_a, "threads"_a);
  module.def("tied_maximum_pullback", tied_maximum_pullback, "transposed"_a, "values"_a, "x"_a,
             "maxima"_a, "shares"_a, "to_values"_a, "threads"_a);
  py::class_<AttentionCall>(module, "Attention")
      .def(py::init<std::shared_ptr<const Matrix>, py::array, py::array, py::array, double, double,
                    std::uint64_t, std::optional<py::array>, bool, int>(),
           "pattern"_a, "x"_a, "own"_a, "other"_a, py::kw_only(), "slope"_a, "rate"_a = 0,
           "seed"_a = 0, "factors"_a = py::none(), "heads_first"_a = false, "threads"_a = 0)
      .def("attend", &AttentionCall::attend)
      .def("pull_back", &AttentionCall::pull_back, "weights"_a, "gradient"_a);
  module.def("take", take, "array"_a, "rows"_a, "threads"_a = 0);
  module.def("sample_neighbours", sampled, "adjacency"_a, "rows"_a, "fanout"_a, "seed"_a,
             Released());
}

}  // namespace specgcn
