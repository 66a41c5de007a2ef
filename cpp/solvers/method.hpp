// What every way of solving a System offers. With S its matrix on the free nodes, and d the
// diagonal of that, a method turns a residual r into the correction S^-1 r.
#pragma once

#include <limits>

#include "solvers/panels.hpp"
#include "solvers/system.hpp"

namespace specgcn {

// For the plain iteration: its amplification (see Method), and how many steps are worth taking.
struct Allowance {
  double amplification = 0;
  Offset steps = 0;
};

// The error that a correction may have at any node: the greater of a size for each column, and a
// share of the correction's own largest value.
struct Goal {
  Lanes absolute{};
  double relative = 0;
  Allowance allowance{};

  Lanes allowed(const Lanes& peaks) const {
    return by_lane([&](int j) { return std::max(absolute[j], relative * peaks[j]); });
  }
};

// A method numbers the nodes its own way, and its vectors have that order.
class Method {
 public:
  explicit Method(std::shared_ptr<const System> system) : system(std::move(system)) {}
  virtual ~Method() = default;

  // Replaces work.r by the correction, within `goal` but for rounding. False if it gave up.
  virtual bool correct(Panels& work, const Goal& goal) const = 0;

  Panels panels(int width, int threads, Halo* halo) const {
    const Csr& csr = system->pattern();
    return {*traversal, csr.rows, csr.columns + spare_rows, width, threads, halo};
  }

  template <class Value>
  Array<double> by_row(int threads, Value value_of_node) const {
    Array<double> values(order.size());
    parallel_rows(std::ssize(order), 0, threads,
                  [&](Offset row) { values[row] = value_of_node(order[row]); });
    return values;
  }

  const std::shared_ptr<const System> system;
  const Traversal* traversal = nullptr;  // over all free nodes, at least
  Array<Index> order, position;          // the node of each row, and the row of each node or ghost
  Array<double> scale;                   // the system's `right`, by row
  Array<double> inverse_diagonal;        // by row, and 0 at fixed nodes

  // The largest value of scale S^-1 d. On a dominant system, max |r / d| times this bounds the
  // correction at every node. On any other it is an estimate of that factor. The plain iteration
  // gets it from its allowance.
  double amplification = 0;
  // The relative error of all the roundings in one correction, before they are amplified.
  double rounding = 0;
  // It adds only terms of one sign to those of r, so it errs by at most rounding S^-1 |r|.
  bool never_subtracts = false;
  // Whether threads can share the work on one panel.
  bool shares_rows = false;
  // Rows that it needs in each vector, after those of the nodes.
  Offset spare_rows = 0;

 protected:
  void adopt_order(Array<Index> nodes, int threads) {
    order = std::move(nodes);
    position = Array<Index>(system->pattern().columns);
    std::iota(position.begin() + std::ssize(order), position.end(), std::ssize(order));
    parallel_rows(std::ssize(order), 0, threads,
                  [&](Offset row) { position[order[row]] = static_cast<Index>(row); });
    if (!system->right.empty()) scale = by_row(threads, [&](Index i) { return system->right[i]; });
    inverse_diagonal =
        by_row(threads, [&](Index i) { return system->is_fixed(i) ? 0 : 1 / system->diagonal[i]; });
  }
};

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// For each component and column, the sum of a vector's values over the sum of `masses`, or 0 if
// that is none. term(row, j) gives the values, and `masses` is by node.
template <class Term>
Array<double> component_means(const Method& method, const Panels& work, const Array<double>& masses,
                              Term term) {
  const Components& components = method.system->components;
  const Offset width = work.width, stride = width + 1;
  Array<double> sums(components.count * stride, 0);
  for (Offset row = 0; row < std::ssize(method.order); ++row) {
    double* sum = &sums[components.labels[method.order[row]] * stride];
    for (int j = 0; j < width; ++j) sum[j] += term(row, j);
    sum[width] += masses[method.order[row]];
  }
  if (const Offset shared = components.shared * stride; work.halo && shared > 0)
    work.halo->combine({sums.data(), static_cast<std::size_t>(shared)}, shared);
  Array<double> means(components.count * width);
  for (Offset c = 0; c < components.count; ++c)
    for (Offset j = 0; j < width; ++j)
      means[c * width + j] =
          sums[c * stride + width] > 0 ? sums[c * stride + j] / sums[c * stride + width] : 0;
  return means;
}

}  // namespace specgcn
