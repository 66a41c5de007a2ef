#include "bindings/tensors.hpp"
#include "nn/edges.hpp"
#include "nn/subgraphs.hpp"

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
                  bool stacked, int threads) {
  return in_precision(signal, [&]<class T>(T) {
    const Tensor<T> values(entries), all(signal);
    require(values.ndim() > 0 && values.ndim() <= 2 && values.shape(0) == matrix.pattern->entries(),
            "there must be a value for each entry");
    const Offset count = stacked ? all.shape(0) : 1;
    const Tensor<T> x(stacked ? py::object(all[py::int_(0)]) : py::object(all));
    const auto layers = layers_for(matrix, x, values.ndim() == 2 ? values.shape(1) : 1, threads);
    auto shape = shape_of(all);
    shape[stacked] = matrix.pattern->rows;
    const Output<T> out(shape);
    const Offset from = x.size(), to = matrix.pattern->rows * layers.channels * layers.heads;
    without_gil([&] {
      for (Offset i = 0; i < count; ++i)
        layers.product(values.data(), all.data() + i * from, out.data + i * to);
    });
    return out.array;
  });
}

py::array sampled_product(const Matrix& matrix, const py::array& left, const py::array& right,
                          Offset heads, int threads) {
  return in_precision(right, [&]<class T>(T) {
    const Tensor<T> own(left), x(right);
    const auto layers = layers_for(matrix, x, heads, threads);
    require(shape_of(own) == with_rows(x, matrix.pattern->rows));
    const Output<T> out({matrix.pattern->entries(), heads});
    without_gil([&] { layers.sampled_product(own.data(), x.data(), out.data); });
    return out.array;
  });
}

py::tuple maximum(const Matrix& matrix, const py::array& signal, int threads) {
  return in_precision(signal, [&]<class T>(T) -> py::tuple {
    const Tensor<T> x(signal);
    const auto layers = layers_for(matrix, x, 1, threads);
    const Output<T> out(with_rows(x, matrix.pattern->rows));
    const Output<Index> winners(shape_of(out.array));
    without_gil([&] { layers.maximum(x.data(), out.data, winners.data); });
    return py::make_tuple(out.array, winners.array);
  });
}

py::array maximum_pullback(const Matrix& matrix, const py::array& slope,
                           const Tensor<Index>& winners, int threads) {
  return in_precision(slope, [&]<class T>(T) {
    const Tensor<T> gradient(slope);
    require(shape_of(gradient) == with_rows(winners, matrix.pattern->rows));
    const Output<T> out(with_rows(gradient, matrix.pattern->columns));
    const auto layers = layers_for(matrix, Tensor<T>(out.array), 1, threads);
    without_gil([&] { layers.maximum_pullback(gradient.data(), winners.data(), out.data); });
    return out.array;
  });
}

// Without a `gradient`, returns the output, the weights and the kept weights. With one, and those
// weights, returns the gradients of the entries' scores and of `own`.
py::tuple attend(const Matrix& matrix, const py::array& signal, const py::array& own_scores,
                 const py::array& other_scores, double slope, double rate, std::uint64_t seed,
                 const std::optional<std::pair<py::array, py::array>>& pullback, int threads) {
  return in_precision(signal, [&]<class T>(T) -> py::tuple {
    const Tensor<T> x(signal), own(own_scores), other(other_scores);
    require(x.ndim() == 3 && rate >= 0 && rate < 1);
    const Offset rows = matrix.pattern->rows, heads = x.shape(2);
    const auto layers = layers_for(matrix, x, heads, threads);
    require(own.size() == rows * heads && other.size() == x.shape(0) * heads);
    const typename EdgeLayers<T>::Attention attention{
        own.data(), other.data(), x.data(), slope, {rate, seed}};
    const Output<T> by_entry({matrix.pattern->entries(), heads});
    if (pullback) {
      const Tensor<T> weights(pullback->first), gradient(pullback->second);
      require(weights.size() == by_entry.array.size() && shape_of(gradient) == with_rows(x, rows));
      const Output<T> by_row({rows, heads});
      without_gil([&] {
        layers.attend_pullback(attention, weights.data(), gradient.data(), by_entry.data,
                               by_row.data);
      });
      return py::make_tuple(by_entry.array, by_row.array);
    }
    const Output<T> out(with_rows(x, rows)),
        kept = rate > 0 ? Output<T>(shape_of(by_entry.array)) : by_entry;
    without_gil([&] { layers.attend(attention, by_entry.data, kept.data, out.data); });
    return py::make_tuple(out.array, by_entry.array, kept.array);
  });
}

// from[rows], for an array of any real rows.
py::array take(const py::array& array, const Tensor<Index>& rows, int threads) {
  return in_precision(array, [&]<class T>(T) {
    const Tensor<T> from(array);
    const Output<T> out(with_rows(from, rows.size()));
    const Offset length = from.shape(0), width = length ? from.size() / length : 0;
    without_gil([&] { gather_rows(from.data(), length, width, span_of(rows), out.data, threads); });
    return out.array;
  });
}

py::tuple to_python(Rearranged result) {
  return py::make_tuple(std::move(result.matrix), to_numpy(std::move(result.sources)));
}

}  // namespace

void bind_graph_layers(py::module_& module) {
  module.def("product", product);
  module.def("sampled_product", sampled_product);
  module.def("maximum", maximum);
  module.def("maximum_pullback", maximum_pullback);
  module.def("attend", attend);
  module.def("take", take);
  module.def("transposed_pattern", [](const Matrix& m) {
    return to_python(without_gil([&] { return transposed_pattern(*m.pattern); }));
  });
  module.def("take_rows", [](const Matrix& m, const Tensor<Offset>& rows) {
    return to_python(without_gil([&] { return take_rows(*m.pattern, span_of(rows)); }));
  });
  module.def("within_reach", [](const Matrix& m, const Tensor<Offset>& rows, Offset hops) {
    return to_numpy(without_gil([&] { return within_reach(*m.pattern, span_of(rows), hops); }));
  });
  module.def("sample_neighbours", [](const Matrix& m, const Tensor<Offset>& rows, Offset fanout,
                                     std::uint64_t seed) {
    Sample sample = without_gil([&] { return sample_neighbours(m, span_of(rows), fanout, seed); });
    return py::make_tuple(std::move(sample.mean), to_numpy(std::move(sample.nodes)));
  });
  module.def("pair_nodes", [](const Matrix& m, int threads) {
    return to_numpy(without_gil([&] { return pair_nodes(m, threads); }));
  });
}

}  // namespace specgcn
