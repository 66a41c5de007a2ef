#include "bindings/halo.hpp"
#include "bindings/tensors.hpp"
#include "runner/krylov_space.hpp"
#include "runner/runner.hpp"
#include "spectral/evaluation.hpp"
#include "spectral/recurrences.hpp"

namespace specgcn {
namespace {

// No interval means monomials.
using Interval = std::optional<std::pair<double, double>>;

Recurrence recurrence_on(const Interval& interval) {
  return interval ? Recurrence::chebyshev(interval->first, interval->second)
                  : Recurrence::monomial();
}

Table basis(const Interval& interval, const std::vector<int>& degrees) {
  return basis_table(recurrence_on(interval), degrees);
}

// `coefficients` has one axis, or a row for each of several filters.
template <auto make>
Table series_table(const Interval& interval, const py::array& coefficients) {
  const int filters = coefficients.ndim() == 2 ? static_cast<int>(coefficients.shape(0)) : 1;
  return with_elements<double>(coefficients, [&](std::span<const double> values) {
    if (values.empty() && (filters > 0 || make == sum_table))
      throw py::value_error("a filter needs a coefficient");
    return make(recurrence_on(interval), values, filters);
  });
}

// `shape` is that of the result. Only its size matters here.
py::array run(const Operator& op, const Table& table, const py::array& signals,
              const std::vector<py::ssize_t>& shape, Offset width, int threads,
              py::handle exchange) {
  PythonHalo halo(exchange, op.pattern().columns);
  const Offset input_rows = halo.or_null() ? op.pattern().rows : op.pattern().columns;
  py::array result = aligned_array(signals.dtype(), shape);
  require(signals.size() == width * table.inputs * input_rows &&
          result.size() == width * table.outputs * op.pattern().rows);
  with_reals(signals, [&]<class T>(std::span<const T> inputs) {
    T* outputs = static_cast<T*>(result.mutable_data());
    const Offset reals = width * (signals.itemsize() / sizeof(T));
    py::gil_scoped_release released;
    run_table(op, table, inputs.data(), outputs, reals, threads, halo.or_null());
  });
  return result;
}

double eigenvalue(const Operator& op, std::pair<double, double> bounds, double relative,
                  double absolute, bool smallest, int threads, py::handle exchange) {
  PythonHalo halo(exchange, op.pattern().columns);
  py::gil_scoped_release released;
  NativeSpace space(op, threads, halo.or_null());
  return extreme_eigenvalue(space, {bounds.first, bounds.second, relative, absolute, smallest});
}

Array<double> energies_of(const Operator& op, const py::array& signals) {
  return with_elements<double, Complex>(signals, [&]<class V>(std::span<const V> values) {
    const Csr& csr = op.pattern();
    require(signals.ndim() == 2 && signals.shape(0) == csr.rows && csr.rows == csr.columns &&
            sizeof(V) == sizeof(double) * op.weights->parts());
    const Offset width = signals.shape(1);
    return without_gil([&] { return energies(op, values.data(), width, kDefaultThreads); });
  });
}

py::array values_of(const Tensor<double>& coefficients, const Tensor<double>& x) {
  require(coefficients.ndim() == 2 && coefficients.shape(1) > 0);
  const Output<double> values({coefficients.shape(0), x.size()});
  const Offset terms = coefficients.shape(1);
  without_gil([&] {
    chebyshev_values(span_of(coefficients), terms, span_of(x), values.data, kDefaultThreads);
  });
  return values.array;
}

}  // namespace

void bind_spectral(py::module_& module) {
  py::class_<Term>(module, "Term")
      .def_readonly("factor", &Term::factor)
      .def_readonly("slot", &Term::slot);
  py::class_<Step>(module, "Step")
      .def_readonly("out", &Step::out)
      .def_readonly("a", &Step::a)
      .def_readonly("b", &Step::b)
      .def_readonly("x", &Step::x)
      .def_readonly("terms", &Step::terms);
  py::class_<Table>(module, "Table")
      .def_readonly("outputs", &Table::outputs)
      .def_readonly("steps", &Table::steps)
      .def("scaled", scaled, "factor"_a)
      .def_property_readonly("degree", &Table::products)
      .def_property_readonly("fingerprint", fingerprint);

  module.def("basis_table", basis, "interval"_a, "degrees"_a);
  module.def("filter_table", series_table<filter_table>, "interval"_a, "coefficients"_a);
  module.def("sum_table", series_table<sum_table>, "interval"_a, "coefficients"_a);
  module.def("run", run, "op"_a, "table"_a, "signals"_a, "shape"_a, "width"_a, "threads"_a,
             "halo"_a);
  module.def("extreme_eigenvalue", eigenvalue, "op"_a, "bounds"_a, "relative"_a, "absolute"_a,
             "smallest"_a, "threads"_a, "halo"_a);
  module.def("chebyshev_values", values_of, "coefficients"_a, "x"_a);
  module.def("energies", energies_of, "op"_a, "signals"_a);
}

}  // namespace specgcn
