// Approximate elimination as a preconditioner (Kyng and Sachdeva 2016; Gao, Kyng and Spielman
// 2023).
//
// The clique that a node leaves behind is replaced by a random tree with the same expected weights,
// so the factor stays near the size of the graph. The order is fixed beforehand, low degrees first,
// and so an edge need only be kept at its earlier end. The system must be dominant.
#pragma once

#include "solvers/factor.hpp"

namespace specgcn {

class SampledElimination final : public FactoredMethod {
 public:
  // `nearby` lists all nodes, with neighbours close together.
  SampledElimination(std::shared_ptr<const System> given, std::span<const Index> nearby,
                     int threads);

  bool correct(Panels& work, const Goal& goal) const override;

 private:
  void renumber(int threads);
  void eliminate();

  // The system on the free nodes, in their order.
  Csr links_;
  Array<double> weights_, ground_;
};

}  // namespace specgcn
