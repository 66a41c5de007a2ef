#include "bindings/tensors.hpp"
#include "graph/connectivity.hpp"
#include "graph/derived.hpp"
#include "graph/edge_weights.hpp"
#include "graph/graclus.hpp"
#include "graph/laplacians.hpp"
#include "graph/neighbourhood.hpp"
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

Matrix weighted(const Matrix& pattern, const Tensor<Offset>& entries, const py::array& given,
                int threads) {
  return with_real_type(given, [&]<class T>(T) {
    const Tensor<T> weights(given);
    require(entries.size() == pattern.pattern->entries() && weights.size() == entries.size());
    return without_gil(
        [&] { return with_edge_weights(pattern, span_of(entries), weights.data(), threads); });
  });
}

using ByNode = std::optional<Tensor<double>>;

auto with_scales(std::shared_ptr<const Matrix> weights, const ByNode& of_rows,
                 const ByNode& of_columns, const ByNode& diagonal) {
  const auto checked = [](const ByNode& values, Index count) {
    require(!values || values->size() == count);
    return values ? span_of(*values) : std::span<const double>();
  };
  const Csr& csr = *weights->pattern;
  require(!diagonal || csr.rows == csr.columns);
  return std::make_unique<Operator>(scaled_weights(weights, checked(of_rows, csr.rows),
                                                   checked(of_columns, csr.columns),
                                                   checked(diagonal, csr.rows)));
}

auto components_of(const Matrix& m, bool symmetric) { return components(*m.pattern, symmetric); }
auto pairs_of(const Matrix& m) { return pair_nodes(m, kDefaultThreads); }

// The core reads a copy, which another thread cannot change between its check and its use.
Array<Offset> copy_of(const Tensor<Offset>& nodes) {
  return {nodes.data(), nodes.data() + nodes.size()};
}

auto reach_of(const Matrix& m, const Tensor<Offset>& rows, Offset hops) {
  return within_reach(*m.pattern, copy_of(rows), hops);
}

Matrix subgraph_of(const Matrix& m, const Tensor<Offset>& nodes, bool symmetric) {
  return subgraph(m, copy_of(nodes), symmetric, kDefaultThreads);
}

Matrix block(const Operator& op, const Tensor<Offset>& rows,
             const std::optional<Tensor<Offset>>& columns, double factor) {
  if (!columns) return block_of(op, factor, copy_of(rows), std::nullopt, kDefaultThreads);
  return block_of(op, factor, copy_of(rows), copy_of(*columns), kDefaultThreads);
}

Matrix choosers_of(const Tensor<Index>& chosen, const std::optional<Tensor<double>>& weights) {
  require(chosen.ndim() == 2 && chosen.shape(0) <= INT32_MAX &&
          (!weights || weights->size() == chosen.size()));
  const auto nodes = static_cast<Index>(chosen.shape(0));
  const auto values = weights ? span_of(*weights) : std::span<const double>();
  return without_gil([&] { return choosers(nodes, span_of(chosen), values, kDefaultThreads); });
}

Cloud cloud_of(const Tensor<double>& points, const Tensor<double>& sketch,
               const Tensor<double>& centre) {
  require(points.ndim() == 2 && sketch.ndim() == 2 && sketch.shape(0) == points.shape(0) &&
          centre.size() == sketch.shape(1) && points.shape(0) <= INT32_MAX && sketch.size() > 0);
  const auto count = static_cast<Index>(points.shape(0));
  return {count, points.shape(1), points.data(), sketch.shape(1), sketch.data(), centre.data()};
}

auto nearest_of(const Tensor<double>& points, const Tensor<double>& sketch,
                const Tensor<double>& centre, Index k) {
  const Cloud cloud = cloud_of(points, sketch, centre);
  require(0 < k && k < cloud.count);
  return without_gil([&] { return nearest_others(cloud, k, kDefaultThreads); });
}

auto within_of(const Tensor<double>& points, const Tensor<double>& sketch,
               const Tensor<double>& centre, double bound) {
  const Cloud cloud = cloud_of(points, sketch, centre);
  return without_gil([&] { return others_within(cloud, bound, kDefaultThreads); });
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
  module.def("with_edge_weights", weighted, "pattern"_a, "entries"_a, "weights"_a, "threads"_a);
  module.def("signed_sums", signed_sums, "matrix"_a, "by_column"_a, "threads"_a, Released());
  module.def("row_shares", row_shares, "matrix"_a);
  module.def("split_loops", split_loops, "matrix"_a, "absent"_a, "threads"_a, Released());
  module.def("scaled_weights", with_scales, "weights"_a, "of_rows"_a, "of_columns"_a, "diagonal"_a);
  module.def("flipped", as_operator(flipped), "op"_a, "transpose"_a, "conjugate"_a, "hermitian"_a);
  module.def("sum", sum, "x"_a, "a"_a, "y"_a, "b"_a, "threads"_a = 0, Released());

  py::enum_<Joining>(module, "Joining")
      .value("mean", Joining::kMean)
      .value("either", Joining::kEither)
      .value("both", Joining::kBoth);
  module.def("symmetrized", symmetrized, "adjacency"_a, "joining"_a, "threads"_a = 0, Released());
  module.def("subgraph", subgraph_of, "adjacency"_a, "nodes"_a, "symmetric"_a, Released());
  module.def("block", block, "op"_a, "rows"_a, "columns"_a, "factor"_a = 1.0, Released());
  module.def("choosers", choosers_of, "chosen"_a, "weights"_a);
  module.def("cartesian_product", cartesian_product, "a"_a, "b"_a, "threads"_a = 0, Released());
  module.def("double_cover", double_cover, "adjacency"_a, "threads"_a = 0, Released());
  module.def("list_edges", list_edges, "adjacency"_a, "upper"_a, "threads"_a = 0, Released());
  module.def("components", components_of, "pattern"_a, "symmetric"_a = true, Released());
  module.def("within_reach", reach_of, "pattern"_a, "rows"_a, "hops"_a, Released());
  module.def("nearest_others", nearest_of, "points"_a, "sketch"_a, "centre"_a, "k"_a);
  module.def("others_within", within_of, "points"_a, "sketch"_a, "centre"_a, "bound"_a);
  module.def("pair_nodes", pairs_of, "adjacency"_a, Released());
}

}  // namespace specgcn
