#include "bindings/tensors.hpp"
#include "graph/connectivity.hpp"
#include "graph/graclus.hpp"
#include "graph/laplacians.hpp"
#include "points/nearest.hpp"

namespace specgcn {
namespace {

// Binds a function that returns Factors as one that returns their Operator.
template <class... Arguments>
auto as_operator(Factors (*make)(Arguments...)) {
  return [make](Arguments... arguments) {
    return without_gil([&] { return std::make_unique<Operator>(make(arguments...)); });
  };
}

auto with_masses(std::shared_ptr<const Matrix> stiffness, const Tensor<double>& masses,
                 bool symmetric) {
  require(masses.size() == stiffness->pattern->rows &&
          masses.size() == stiffness->pattern->columns);
  return std::make_unique<Operator>(per_mass(std::move(stiffness), span_of(masses), symmetric));
}

auto components_of(const Matrix& m) { return components(*m.pattern); }
auto pairs_of(const Matrix& m) { return pair_nodes(m, kDefaultThreads); }
auto reach_of(const Matrix& m, const Tensor<Offset>& rows, Offset hops) {
  return within_reach(*m.pattern, span_of(rows), hops);
}

auto nearest_of(const Tensor<double>& points, const Tensor<double>& sketch,
                const Tensor<double>& centre, Index k) {
  require(points.ndim() == 2 && sketch.ndim() == 2 && sketch.shape(0) == points.shape(0) &&
          centre.size() == sketch.shape(1) && points.shape(0) <= INT32_MAX && 0 < k &&
          k < points.shape(0) && centre.size() > 0);
  const Cloud cloud{static_cast<Index>(points.shape(0)),
                    points.shape(1),
                    points.data(),
                    sketch.shape(1),
                    sketch.data(),
                    centre.data()};
  return without_gil([&] { return nearest_others(cloud, k, kDefaultThreads); });
}

}  // namespace

void bind_graph(py::module_& module) {
  py::enum_<Normalization>(module, "Normalization")
      .value("combinatorial", Normalization::kNone)
      .value("sym", Normalization::kSymmetric)
      .value("rw", Normalization::kRandomWalk);
  module.def("laplacian", as_operator(laplacian), "adjacency"_a, "normalization"_a,
             "threads"_a = 0);
  module.def("mean_adjacency", as_operator(mean_adjacency), "adjacency"_a, "threads"_a = 0);
  module.def("normalized_adjacency", as_operator(normalized_adjacency), "adjacency"_a, "loop"_a,
             "symmetric"_a, "threads"_a = 0);
  module.def("per_mass", with_masses, "stiffness"_a, "masses"_a, "symmetric"_a);
  module.def("flipped", as_operator(flipped), "op"_a, "transpose"_a, "conjugate"_a, "hermitian"_a);
  module.def("components", components_of, "pattern"_a, Released());
  module.def("within_reach", reach_of, "pattern"_a, "rows"_a, "hops"_a, Released());
  module.def("nearest_others", nearest_of, "points"_a, "sketch"_a, "centre"_a, "k"_a);
  module.def("pair_nodes", pairs_of, "adjacency"_a, Released());
}

}  // namespace specgcn
