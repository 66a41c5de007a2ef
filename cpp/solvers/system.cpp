#include "solvers/system.hpp"

namespace specgcn {

void System::set_up(int threads) {
  const Csr& csr = pattern();
  const bool has_fixed = std::ranges::find(ties, INFINITY) != ties.end();
  diagonal = Array<double>(csr.rows);
  ground = Array<double>(csr.rows);
  parallel_rows(csr.rows, csr.entries(), threads, [&](Offset row) {
    double all = 0, to_fixed = 0;
    if (has_fixed || !weights->data.empty()) {
      for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at) {
        all += weight(at);
        if (has_fixed) to_fixed += is_fixed(csr.indices[at]) * weight(at);
      }
    } else {
      all = static_cast<double>(csr.length(row));
    }
    ground[row] = is_fixed(row) ? 0 : ties[row] + leak(row) + to_fixed;
    diagonal[row] = is_fixed(row) ? 0 : ties[row] + leak(row) + all;
    if (!is_fixed(row) && !(diagonal[row] > 0)) throw Indefinite();
  });
  double diagonals = 0, grounds = 0;
  for (Index row = 0; row < csr.rows; ++row) {
    free_nodes += diagonal[row] > 0;
    diagonals += diagonal[row];
    grounds += ground[row];
    if (diagonal[row] > longest_walk * ground[row]) longest_walk = diagonal[row] / ground[row];
  }
  if (diagonals > 0) mean_walk = dominant ? diagonals / grounds : INFINITY;
}

std::pair<Matrix, Array<double>> weights_and_leaks(const Matrix& matrix, double rounding,
                                                   int threads) {
  // Rounding has either sign, so on this many rows a sum that is always positive is a true shift.
  constexpr Index kTellingRows = 32;
  const Csr& csr = *matrix.pattern;
  Array<double> sums(csr.rows), leaks(csr.rows);
  parallel_rows(csr.rows, csr.entries(), threads, [&](Offset row) {
    double sum = 0, size = 0;
    for (Offset at = csr.indptr[row]; at < csr.indptr[row + 1]; ++at) {
      sum += matrix.value(at).real();
      size += matrix.magnitude(at);
    }
    // With equal weights, the roundings in the diagonal may all have gone one way, and so grow with
    // the length of the row. A negative sum gets that whole allowance, since it cannot be meant. A
    // positive one gets about what random roundings would give.
    const auto length = static_cast<double>(csr.length(row));
    const double roundings = 2 + (sum < 0 ? length : std::sqrt(length) + length / 16);
    sums[row] = sum;
    leaks[row] = std::abs(sum) <= roundings * rounding * size / 2 ? 0 : sum;
  });
  const bool shifted =
      csr.rows > kTellingRows && std::ranges::all_of(sums, [](double sum) { return sum > 0; });

  Matrix weights = without_diagonal(matrix);
  if (weights.data.empty()) weights.data.assign(weights.pattern->entries(), 1);
  weights.kind = Values::kReal;
  for (double& weight : weights.data) weight = -weight;
  if (std::ranges::all_of(weights.data, [](double weight) { return weight == 1; }))
    weights = {weights.pattern, Values::kNone, {}};
  return {std::move(weights), std::move(shifted ? sums : leaks)};
}

}  // namespace specgcn
