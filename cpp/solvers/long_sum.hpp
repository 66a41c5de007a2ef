// A sum of products, with twice the digits of a double (Ogita, Rump and Oishi 2005).
#pragma once

#include <cmath>
#include <utility>

namespace specgcn {

// The rounded a + b, and what that lost.
inline std::pair<double, double> two_sum(double a, double b) {
  const double sum = a + b, part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

class LongSum {
 public:
  // Adds weight (a - b), and returns the size of the digits that a double would have lost.
  double add_flow(double weight, double a, double b) {
    const auto [difference, rest] = two_sum(a, -b);
    const double product = weight * difference;
    const auto [sum, lost] = two_sum(high_, product);
    const double cut = weight == 1 ? 0 : std::fma(weight, difference, -product);
    high_ = sum;
    low_ += lost + cut + weight * rest;
    return std::abs(lost) + std::abs(cut) + std::abs(weight * rest);
  }
  void add_roughly(double term) { high_ += term; }
  double value() const { return high_ + low_; }

 private:
  double high_ = 0, low_ = 0;
};

}  // namespace specgcn
