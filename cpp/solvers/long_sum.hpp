// Sums of products, with twice the digits of a double (Ogita, Rump and Oishi 2005).
#pragma once

#include <array>
#include <cmath>
#include <utility>

namespace specgcn {

// The rounded a + b, and what that lost.
inline std::pair<double, double> two_sum(double a, double b) {
  const double sum = a + b, part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

// One sum for each column of a panel.
template <int Width>
struct LongSums {
  using Row = std::array<double, Width>;
  Row high{}, low{};
  Row lost{};  // the sizes of all that went into `low`

  // Adds weight (a - b).
  void add_flow(double weight, Row a, Row b) {
    Row cut{};
    if (weight != 1)
      for (int j = 0; j < Width; ++j)
        cut[j] = std::fma(weight, a[j] - b[j], -weight * (a[j] - b[j]));
    for (int j = 0; j < Width; ++j) {
      const auto [difference, rest] = two_sum(a[j], -b[j]);
      const auto [sum, dropped] = two_sum(high[j], weight * difference);
      high[j] = sum;
      low[j] += dropped + cut[j] + weight * rest;
      lost[j] += std::abs(dropped) + std::abs(cut[j]) + std::abs(weight * rest);
    }
  }
  double value(int j) const { return high[j] + low[j]; }
};

}  // namespace specgcn
