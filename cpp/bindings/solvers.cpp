#include "bindings/halo.hpp"
#include "bindings/tensors.hpp"
#include "solvers/exact_elimination.hpp"
#include "solvers/minimum_degree.hpp"
#include "solvers/plain_iteration.hpp"
#include "solvers/sampled_elimination.hpp"
#include "solvers/solve.hpp"
#include "spectral/symmetric_eigen.hpp"

namespace specgcn {
namespace {

using Optional = std::optional<Tensor<double>>;
using Efforts = std::tuple<double, double, double>;
using SharedSystem = std::shared_ptr<const System>;

// An empty array means that the argument is absent. So an MPI rank without rows gets one element,
// and takes the same branches as the other ranks.
template <class T>
Array<T> copy_of(const std::optional<Tensor<T>>& values, Offset size) {
  require(!values || values->size() == size);
  if (!values) return {};
  return size > 0 ? Array<T>(values->data(), values->data() + size) : Array<T>(1, 0);
}

std::shared_ptr<System> system_of(std::shared_ptr<const Matrix> weights, const Tensor<double>& ties,
                                  const Optional& leaks, const Optional& left,
                                  const Optional& right, bool dominant, int threads) {
  const Offset rows = weights->pattern->rows, columns = weights->pattern->columns;
  require(rows <= columns && weights->parts() == 1);
  auto system =
      std::make_shared<System>(System{weights, copy_of<double>(ties, columns), copy_of(leaks, rows),
                                      copy_of(left, rows), copy_of(right, columns), dominant});
  without_gil([&] { system->set_up(threads); });
  return system;
}

void set_components(System& system, const Tensor<Index>& labels, Index count, Index shared,
                    const Optional& floating, double drift) {
  system.drift = drift;
  system.components = {copy_of<Index>(labels, system.pattern().rows), count, shared};
  system.floating = copy_of(floating, system.pattern().rows);
}

auto probe(const PlainIteration& method, Offset steps, int threads, py::handle exchange) {
  PythonHalo halo(exchange, method.system->pattern().columns);
  return without_gil([&] { return method.probe(steps, threads, halo.or_null()); });
}

std::shared_ptr<Analysis> analysis_of(const System& system, const Tensor<Index>& nearby,
                                      Efforts limit) {
  require(nearby.size() == system.pattern().columns);
  const Effort most{std::get<0>(limit), std::get<1>(limit), std::get<2>(limit)};
  return without_gil([&] { return analyse(system, span_of(nearby), most); });
}

Efforts effort_of(const Analysis& at) {
  return {at.effort.search, at.effort.entries, at.effort.operations};
}

auto exact(SharedSystem system, std::shared_ptr<const Analysis> analysis) {
  require(std::ssize(analysis->order) == system->pattern().columns &&
          analysis->firsts.back() == system->free_nodes);
  return without_gil(
      [&] { return std::make_unique<ExactElimination>(system, analysis, kDefaultThreads); });
}

auto sampled(SharedSystem system, const Tensor<Index>& nearby) {
  require(nearby.size() == system->pattern().columns && system->dominant);
  return without_gil([&] {
    return std::make_unique<SampledElimination>(system, span_of(nearby), kDefaultThreads);
  });
}

std::optional<py::array> solution(const Method& method, double amplification, Offset steps,
                                  const Tensor<double>& given, bool are_data, double tol,
                                  int threads, py::handle exchange) {
  const Csr& csr = method.system->pattern();
  require(given.ndim() == 2 && given.shape(0) == (are_data ? csr.columns : csr.rows));
  PythonHalo halo(exchange, csr.columns);
  Output<double> result({csr.rows, given.shape(1)});
  const Signals signals{are_data, given.data(), result.data, given.shape(1), tol};
  if (!without_gil(
          [&] { return solve(method, {amplification, steps}, signals, threads, halo.or_null()); }))
    return {};
  return result.array;
}

// The eigenvalues of H, descending, and B S for its eigenvectors S. A narrow B is padded with zeros
// on the left. Without B, the result is S.
auto eigen_of(const Tensor<double>& H, const Optional& B) {
  require(H.ndim() == 2 && H.shape(0) == H.shape(1));
  require(!B || (B->ndim() == 2 && B->shape(1) <= H.shape(0)));
  const Offset n = H.shape(0), count = B ? B->shape(0) : n, given = B ? B->shape(1) : n;
  const Offset width = round_up(count, kPanelLanes);
  Array<double> turned(n * width, 0);
  for (Offset i = 0; i < count; ++i)
    for (Offset j = 0; j < given; ++j)
      turned[(n - given + j) * width + i] = B ? B->data()[i * given + j] : i == j;
  SymmetricEigen problem(Array<double>(H.data(), H.data() + n * n), n, turned.data(), width);
  const Array<double> values = without_gil([&] { return std::move(problem).values(); });

  std::vector<Offset> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Offset i) { return values[i]; });
  const Output<double> sorted({n}), vectors({n, count});
  for (Offset i = 0; i < n; ++i) {
    sorted.data[i] = values[order[i]];
    std::copy_n(&turned[order[i] * width], count, vectors.data + i * count);
  }
  return py::make_tuple(sorted.array, vectors.array.attr("T"));
}

auto survey_of(const Matrix& m) { return survey(*m.pattern); }
auto far_share_of(const Matrix& m, Offset distance) { return far_share(*m.pattern, distance); }

}  // namespace

void bind_solvers(py::module_& module) {
  py::register_local_exception<Indefinite>(module, "Indefinite", PyExc_ValueError);
  py::class_<System, std::shared_ptr<System>>(module, "System")
      .def(py::init(&system_of), "weights"_a, "ties"_a, "leaks"_a, "left"_a, "right"_a,
           "dominant"_a, "threads"_a)
      .def("set_components", set_components, "labels"_a, "count"_a, "shared"_a, "floating"_a,
           "drift"_a)
      .def_readonly("free_nodes", &System::free_nodes)
      .def_readonly("mean_walk", &System::mean_walk)
      .def_readonly("longest_walk", &System::longest_walk);
  py::class_<Analysis, std::shared_ptr<Analysis>>(module, "Analysis")
      .def_property_readonly("effort", effort_of);
  py::class_<Method> method(module, "Method");
  py::class_<PlainIteration, Method>(module, "PlainIteration")
      .def(py::init<SharedSystem, int>(), "system"_a, "threads"_a, Released())
      .def("probe", probe, "steps"_a, "threads"_a, "halo"_a);
  py::class_<ExactElimination, Method>(module, "ExactElimination")
      .def(py::init(&exact), "system"_a, "analysis"_a);
  py::class_<SampledElimination, Method>(module, "SampledElimination")
      .def(py::init(&sampled), "system"_a, "nearby"_a);

  module.def("weights_and_leaks", weights_and_leaks, "matrix"_a, "rounding"_a, "threads"_a = 0,
             Released());
  module.def("solve", solution, "method"_a, "amplification"_a, "steps"_a, "given"_a, "are_data"_a,
             "tol"_a, "threads"_a, "halo"_a);
  module.def("symmetric_eigen", eigen_of, "H"_a, "B"_a);
  module.def("survey", survey_of, "pattern"_a, Released());
  module.def("far_share", far_share_of, "pattern"_a, "distance"_a);
  module.def("analyse", analysis_of, "system"_a, "nearby"_a, "limit"_a);
}

}  // namespace specgcn
