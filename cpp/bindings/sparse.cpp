#include "bindings/tensors.hpp"
#include "sparse/edge_list.hpp"
#include "sparse/operator.hpp"

namespace specgcn {
namespace {

using Shape = std::pair<Offset, Offset>;

Matrix from_arrays(Shape shape, const py::array& indptr, const py::array& indices,
                   const py::array& data, bool non_negative, bool by_column) {
  return with_elements<std::int32_t, std::int64_t>(indptr, [&]<class I>(std::span<const I> starts) {
    const auto positions = with_elements<I>(indices, std::identity());
    return with_elements<float, double, Complex>(data, [&]<class V>(std::span<const V> values) {
      py::gil_scoped_release released;
      return validated(RawCsr<I, V>{shape.first, shape.second, starts, positions, values},
                       {non_negative, by_column}, kDefaultThreads);
    });
  });
}

EdgePattern from_edges(std::pair<Index, Index> shape, const py::array& rows,
                       const py::array& columns, int threads, bool keeps_repeats) {
  return with_elements<Index, Offset>(rows, [&]<class I>(std::span<const I> edge_rows) {
    const auto edge_columns = with_elements<I>(columns, std::identity());
    py::gil_scoped_release released;
    return pattern_of_edges(shape.first, shape.second, edge_rows, edge_columns, threads,
                            keeps_repeats ? Repeats::kKept : Repeats::kMerged);
  });
}

py::array values_of(const py::object& matrix) {
  const Array<double>& data = matrix.cast<const Matrix&>().data;
  py::array_t<double> view(std::ssize(data), data.data(), matrix);
  view.attr("flags").attr("writeable") = false;
  return view;
}

// The values are not checked: they may be 0, NaN or infinite.
Matrix with_values(const Matrix& m, const Tensor<double>& values) {
  require(values.size() == m.pattern->entries());
  return {m.pattern, Values::kReal, {values.data(), values.data() + values.size()}};
}

auto rows_of(const Matrix& m, const Tensor<Offset>& rows) {
  return take_rows(*m.pattern, span_of(rows));
}
auto transpose_of(const Matrix& m) { return transposed_pattern(*m.pattern); }
auto loops_of(const Matrix& m) { return m.pattern->diagonal_entries(kDefaultThreads); }

auto to_arrays(const Operator& op) {
  auto [csr, data] = assembled(op, kDefaultThreads);
  return std::tuple(std::move(data), std::move(csr.indices), std::move(csr.indptr));
}

Array<Index> planned_order(const Operator& op, int threads) {
  require(op.pattern().rows <= op.pattern().columns);
  return op.pattern().traversal(Layout::kPlan, threads).order;
}

std::unique_ptr<Operator> with_column_divisors(const Operator& op, const Tensor<double>& divisors) {
  require(divisors.size() == op.pattern().columns);
  Factors factors = op;
  factors.right.assign(divisors.data(), divisors.data() + divisors.size());
  return std::make_unique<Operator>(std::move(factors));
}

}  // namespace

void bind_sparse(py::module_& module) {
  py::class_<Matrix, std::shared_ptr<Matrix>>(module, "Matrix")
      .def(py::init(&from_arrays), "shape"_a, "indptr"_a, "indices"_a, "data"_a, "non_negative"_a,
           "by_column"_a = false)
      .def_property_readonly(
          "shape", [](const Matrix& m) { return Shape(m.pattern->rows, m.pattern->columns); })
      .def_property_readonly("entries", [](const Matrix& m) { return m.pattern->entries(); })
      .def_property_readonly("longest_row",
                             [](const Matrix& m) { return m.pattern->longest_row(); })
      .def_property_readonly("is_complex", [](const Matrix& m) { return m.parts() == 2; })
      .def_property_readonly("is_weighted", [](const Matrix& m) { return m.kind != Values::kNone; })
      .def("values", values_of)
      .def("with_values", with_values, "values"_a)
      .def("tidied", tidied, "threads"_a = 0, Released())
      .def("is_hermitian", is_hermitian, "threads"_a = 0, Released())
      .def("diagonal_entries", loops_of, Released())
      .def("row_sums", row_sums, "threads"_a = 0, Released())
      .def("transposed", static_cast<Matrix (*)(const Matrix&)>(transposed), Released())
      .def("transposed_pattern", transpose_of, Released())
      .def("take_rows", rows_of, "rows"_a, Released());

  const auto of_matrix = [](std::shared_ptr<const Matrix> weights) {
    return std::make_unique<Operator>(Factors{std::move(weights), 1, {}, {}, {}});
  };
  py::class_<Operator>(module, "Operator")
      .def(py::init(of_matrix), "matrix"_a)
      .def("to_arrays", to_arrays, Released())
      .def("gershgorin_bounds", gershgorin_bounds, "threads"_a = 0, Released())
      .def("plan", planned_order, "threads"_a = 0, Released())
      .def_property_readonly(
          "weights", [](const Operator& op) { return std::const_pointer_cast<Matrix>(op.weights); })
      .def("row_divisors", [](const Operator& op) { return op.left; })
      .def("column_divisors", [](const Operator& op) { return op.right; })
      .def("with_column_divisors", with_column_divisors, "divisors"_a);

  module.def("pattern_of_edges", from_edges, "shape"_a, "rows"_a, "columns"_a, "threads"_a = 0,
             "keeps_repeats"_a = false);
}

}  // namespace specgcn
