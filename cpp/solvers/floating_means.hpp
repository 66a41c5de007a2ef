// What the pseudo-inverse takes out of its sources: on each floating component, the multiple of
// `right` that leaves them a sum of 0. A weak edge or a small mass magnifies its error, so it has
// twice the digits of a double, and a bound on what is still missing.
#pragma once

#include "solvers/long_sum.hpp"
#include "solvers/method.hpp"

namespace specgcn {

struct Mean {
  double high = 0, low = 0, error = 0;
};

// By component and column. given(node) is a row of the caller's sources.
template <int Width, class Given>
Array<Mean> floating_means(const System& system, Halo* halo, double rounding, Given given) {
  struct Sums {
    LongSums<Width> sources;
    double mass = 0;
  };
  constexpr Offset kStride = 2 * Width + 1;
  const Components& components = system.components;
  Array<Mean> means(components.count * Offset{Width}, Mean{});
  // Each pass corrects the mean by that of the remainder. A third pass is run where the sources may
  // be constant, to bring their bound on the error down to 0.
  const auto seems_exact = [](const Mean& mean) { return std::abs(mean.low) < mean.error; };
  for (int pass = 0; pass < 3; ++pass) {
    if (pass == 2 && !halo && std::ranges::none_of(means, seems_exact)) break;
    std::vector<Sums> sums(components.count);
    for (Offset node = 0, rows = system.pattern().rows; node < rows;) {
      const Offset label = components.labels[node];
      Sums own = sums[label];  // a copy, which stays in registers while the component goes on
      for (; node < rows && components.labels[node] == label; ++node) {
        const auto values = given(node);
        const double left = system.left_at(node), right = system.right_at(node);
        std::array<double, Width> taken;
        for (int j = 0; j < Width; ++j) taken[j] = right * means[label * Width + j].high;
        if (pass == 0)
          for (int j = 0; j < Width; ++j) own.sources.high[j] += left * values[j];
        else
          own.sources.add_flow(left, values, taken);
        own.mass += system.floating[node];
      }
      sums[label] = own;
    }
    Array<double> totals;  // for each column the sum and the size of its roundings; then the mass
    totals.reserve(components.count * kStride);
    for (const Sums& own : sums) {
      for (int j = 0; j < Width; ++j) {
        totals.push_back(own.sources.value(j));
        totals.push_back(std::abs(own.sources.value(j)) + own.sources.lost[j]);
      }
      totals.push_back(own.mass);
    }
    if (const Offset shared = components.shared * kStride; halo && shared > 0)
      halo->combine({totals.data(), static_cast<std::size_t>(shared)}, shared);
    for (Offset at = 0; at < std::ssize(means); ++at) {
      const double* total = &totals[at / Width * kStride];
      const double mass = total[2 * Width], *own = total + 2 * (at % Width);
      if (mass == 0) continue;
      // With a `right`, its product with the high part is rounded, so that part must stay as it is.
      const auto [high, low] = pass == 0 || system.right.empty()
                                   ? two_sum(means[at].high, own[0] / mass)
                                   : std::pair(means[at].high, own[0] / mass);
      means[at] = {high, low, 2 * rounding * own[1] / mass};
    }
  }
  return means;
}

}  // namespace specgcn
