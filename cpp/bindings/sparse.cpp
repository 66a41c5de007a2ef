#include "bindings/tensors.hpp"
#include "sparse/edge_list.hpp"
#include "sparse/laplacians.hpp"
#include "sparse/ordering.hpp"

namespace specgcn {
namespace {

using Released = py::call_guard<ReleasedGil>;
using SharedMatrix = std::shared_ptr<Matrix>;

Matrix from_arrays(Offset rows, Offset columns, const py::array& indptr, const py::array& indices,
                   const py::array& data, bool non_negative, bool is_transposed, int threads) {
  return with_elements<std::int32_t, std::int64_t>(indptr, [&]<class I>(std::span<const I> starts) {
    const auto positions = with_elements<I>(indices, std::identity());
    return with_elements<float, double, Complex>(data, [&]<class V>(std::span<const V> values) {
      ReleasedGil released;
      return validated(RawCsr<I, V>{rows, columns, starts, positions, values},
                       {non_negative, is_transposed}, threads);
    });
  });
}

py::tuple to_arrays(const Operator& op, int threads) {
  auto [csr, data] = without_gil([&] { return assembled(op, threads); });
  return py::make_tuple(to_numpy(std::move(data)), to_numpy(std::move(csr.indices)),
                        to_numpy(std::move(csr.indptr)));
}

template <class... Arguments, class Make>
auto making_operator(Make make) {
  return [make](Arguments... arguments) {
    return without_gil([&] { return std::make_unique<Operator>(make(arguments...)); });
  };
}

}  // namespace

void bind_sparse(py::module_& module) {
  py::class_<Matrix, SharedMatrix>(module, "Matrix")
      .def(py::init(&from_arrays))
      .def_property_readonly(
          "shape", [](const Matrix& m) { return std::pair(m.pattern->rows, m.pattern->columns); })
      .def_property_readonly("entries", [](const Matrix& m) { return m.pattern->entries(); })
      .def_property_readonly("longest_row",
                             [](const Matrix& m) { return m.pattern->longest_row(); })
      .def_property_readonly("is_complex", [](const Matrix& m) { return m.parts() == 2; })
      .def_property_readonly("is_weighted", [](const Matrix& m) { return m.kind != Values::kNone; })
      .def("values",
           [](const py::object& self) {
             const Array<double>& data = self.cast<const Matrix&>().data;
             py::array_t<double> view(std::ssize(data), data.data(), self);
             view.attr("flags").attr("writeable") = false;
             return view;
           })
      .def("is_hermitian", is_hermitian, Released())
      .def(
          "transposed", [](const Matrix& m) { return transposed(m); }, Released())
      .def(
          "diagonal_entries",
          [](const Matrix& m, int threads) { return m.pattern->diagonal_entries(threads); },
          Released())
      .def("components",
           [](const Matrix& m) {
             return to_numpy(without_gil([&] { return components(*m.pattern); }));
           })
      .def("row_sums", [](const Matrix& m, int threads) {
        return to_numpy(without_gil([&] { return row_sums(m, threads); }));
      });

  py::enum_<Normalization>(module, "Normalization")
      .value("combinatorial", Normalization::kNone)
      .value("sym", Normalization::kSymmetric)
      .value("rw", Normalization::kRandomWalk);

  py::class_<Operator>(module, "Operator")
      .def(py::init([](SharedMatrix weights) {
        return std::make_unique<Operator>(Factors{std::move(weights), 1, {}, {}, {}});
      }))
      .def("flipped", making_operator<const Operator&, bool, bool, bool>(flipped))
      .def("to_arrays", to_arrays)
      .def("gershgorin_bounds", gershgorin_bounds, Released())
      .def("plan",
           [](const Operator& op, int threads) {
             require(op.pattern().rows <= op.pattern().columns);
             const Array<Index>& order =
                 without_gil([&] { return &op.pattern().plan(threads); })->order;
             return py::array_t<Index>(std::ssize(order), order.data());
           })
      .def("column_divisors",
           [](const Operator& op) {
             return py::array_t<double>(std::ssize(op.right), op.right.data());
           })
      .def("with_column_divisors", [](const Operator& op, const Tensor<double>& divisors) {
        require(divisors.size() == op.pattern().columns);
        Factors factors = op;
        factors.right.assign(divisors.data(), divisors.data() + divisors.size());
        return std::make_unique<Operator>(std::move(factors));
      });

  // The values are not checked: they may be 0, NaN or infinite.
  module.def("with_values", [](const Matrix& m, const Tensor<double>& values) {
    require(values.size() == m.pattern->entries());
    return Matrix{m.pattern, Values::kReal, {values.data(), values.data() + values.size()}};
  });
  module.def("pattern_of_edges", [](Index rows, Index columns, const Tensor<Offset>& edge_rows,
                                    const Tensor<Offset>& edge_columns) {
    auto found = without_gil(
        [&] { return pattern_of_edges(rows, columns, span_of(edge_rows), span_of(edge_columns)); });
    return py::make_tuple(std::move(found.matrix), to_numpy(std::move(found.slots)));
  });
  module.def("count_links", [](Index nodes, const Tensor<Offset>& ends) {
    require(ends.ndim() == 2 && ends.shape(0) == 2);
    const auto both = span_of(ends);
    return without_gil([&] {
      return count_links(nodes, both.first(both.size() / 2), both.last(both.size() / 2));
    });
  });
  module.def("mean_adjacency", making_operator<SharedMatrix, int>(mean_adjacency));
  module.def("laplacian", making_operator<SharedMatrix, Normalization, int>(laplacian));
  module.def("normalized_adjacency",
             making_operator<SharedMatrix, double, bool, int>(normalized_adjacency));
}

}  // namespace specgcn
