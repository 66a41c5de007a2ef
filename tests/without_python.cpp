// Checks the core against plain loops, where Python cannot reach or is not at hand.
#include <cmath>
#include <cstdio>
#include <set>
#include <stdexcept>
#include <thread>

#include "graph/laplacians.hpp"
#include "nn/edges.hpp"
#include "nn/matmul.hpp"
#include "runner/runner.hpp"
#include "runtime/random.hpp"
#include "spectral/recurrences.hpp"

using namespace specgcn;
using Signal = std::vector<double>;

constexpr Index kNodes = 600;
int failures = 0;

// A path with random chords and one hub, or a band.
std::shared_ptr<Matrix> graph(bool weighted, Index nodes = kNodes, bool is_band = false) {
  std::vector<std::set<Index>> links(nodes);
  for (Index i = 1; i < nodes; ++i)
    for (Index j : {i - 1, is_band ? std::max(i - 50, 0) : Index(scramble(i) % i),
                    i % 3 || is_band ? i - 1 : 0})
      links[i].insert(j), links[j].insert(i);
  std::vector<Index> indptr{0}, indices;
  Signal data;
  for (Index i = 0; i < nodes; ++i) {
    for (Index j : links[i]) indices.push_back(j), data.push_back(1 + weighted * ((i + j) % 5));
    indptr.push_back(indices.size());
  }
  return std::make_shared<Matrix>(
      validated(RawCsr<Index, double>{nodes, nodes, indptr, indices, data}, {true, false}, 0));
}

template <class T>
std::vector<T> noise(Offset count, Offset seed) {
  std::vector<T> values(count);
  for (Offset i = 0; i < count; ++i) values[i] = signed_uniform(seed + i);
  return values;
}

template <class T>
void expect(const char* what, Offset width, const std::vector<T>& actual, const Signal& expected) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= (sizeof(T) == 4 ? 1e-4 : 1e-12)) continue;
    std::printf("%s, width %d: value %zu is %g, not %g\n", what, int(width), i, actual[i],
                expected[i]);
    ++failures;
    return;
  }
}

template <class T>
void check_filter(const Operator& op, Offset width) {
  const Signal c{0.5, -1, 0.25, 2, 1};
  const std::vector<T> x = noise<T>(kNodes * width, 0);
  Signal previous(x.size(), 0), current(x.begin(), x.end()), sum(x.size(), 0);
  for (std::size_t k = 0; k < c.size(); ++k, std::swap(previous, current)) {
    for (Offset i = 0; i < std::ssize(x); ++i) {
      const Offset row = i / width;
      double product = (op.diagonal[row] - 1) * current[i];
      for (Offset at = op.pattern().indptr[row]; at < op.pattern().indptr[row + 1]; ++at)
        product += op.entry(row, at).real() * current[op.pattern().indices[at] * width + i % width];
      sum[i] += c[k] * current[i];
      previous[i] = (k ? 2 : 1) * product - previous[i];
    }
  }
  std::vector<T> y(x.size());
  run_table(op, filter_table(Recurrence::chebyshev(0, 2), c, 1), x.data(), y.data(), width, 2,
            nullptr);
  expect("filter", width, y, sum);
}

template <class T>
void check_neighbourhoods(const Pattern& pattern, Offset heads) {
  const auto x = noise<T>(kNodes * heads, 1), own = noise<T>(kNodes * heads, 99),
             other = noise<T>(kNodes * heads, 999);
  Signal means(x.size()), maxima(x.size(), -1);
  for (Offset i = 0; i < std::ssize(x); ++i) {
    double total = 0;
    for (Offset at = pattern.indptr[i / heads]; at < pattern.indptr[i / heads + 1]; ++at) {
      const Offset j = pattern.indices[at] * heads + i % heads;
      const double score = own[i] + other[j], odds = std::exp(std::max(score, 0.2 * score));
      total += odds, means[i] += odds * x[j];
      maxima[i] = std::max<double>(maxima[i], x[j]);
    }
    means[i] /= total;
  }
  std::vector<T> weights(pattern.entries() * heads), y(x.size());
  EdgeLayers<T>{pattern, 1, heads, 2}.attend({own.data(), other.data(), x.data(), 0.2, {}},
                                             weights.data(), weights.data(), y.data());
  expect("attention", heads, y, means);
  std::vector<Index> winners(x.size());
  EdgeLayers<T>{pattern, heads, 1, 2}.maximum(x.data(), y.data(), winners.data());
  expect("maximum", heads, y, maxima);
}

// A filter leaves a form for scaled signals on the plan. It must not serve a caller without scales.
void check_unscaled_form(const Operator& op) {
  const Traversal& plan = op.pattern().traversal(Layout::kPlan, 1);
  op.prepared<double>(plan, true, 1);
  if (op.prepared<double>(plan, false, 1).scale.empty()) return;
  std::printf("an unscaled caller got the form for scaled signals\n");
  ++failures;
}

// Which strategies a call meets depends on timings, so this visits all that it could.
void check_strategies(const Operator& op, const Table& table, Offset width) {
  const auto x = noise<float>(op.pattern().rows * width, 0);
  Choices choices = choices_for(op, table, width, sizeof(float), 2, false);
  choices.shape.threads = 2;
  std::vector<Strategy> strategies;
  std::vector<float> first;
  for (Planning planning : {Planning::kNone, Planning::kOrder}) {
    choices.shape.planning = planning;
    strategies = {choices.guess()};
    for (std::size_t i = 0; i < strategies.size(); ++i) {
      std::vector<float> y(x.size() * table.outputs, NAN);
      run_by(strategies[i], choices, op, table, x.data(), y.data(), nullptr);
      if (first.empty()) first = y;
      if (y != first)
        std::printf("width %d: strategy %zu changes bits\n", int(width), i), ++failures;
      for (const Strategy& other : choices.variants_of(strategies[i]))
        if (std::ranges::count(strategies, other) == 0) strategies.push_back(other);
    }
  }
}

template <class T>
void check_dense_product(Offset columns) {
  constexpr Offset kRows = 23, kInner = 37;
  const auto a = noise<T>(kRows * kInner, 5), b = noise<T>(kInner * columns, 5555);
  Signal expected(kRows * columns, 0);
  for (Offset i = 0; i < std::ssize(expected); ++i)
    for (Offset k = 0; k < kInner; ++k)
      expected[i] += a[i / columns * kInner + k] * b[k * columns + i % columns];
  std::vector<T> y(expected.size());
  multiply<T>({{a.data(), 0, kInner, 1},
               {b.data(), 0, columns, 1},
               1,
               kRows,
               kInner,
               columns,
               false,
               nullptr},
              y.data(), 2);
  expect("dense product", columns, y, expected);
}

// Regions that several callers open at once, with barriers, nested regions, errors and pauses in
// which the workers fall asleep. Every rank must run once, and no error may be lost.
void check_regions() {
  std::atomic<int> wrong{0}, widest{0};
  const auto open_regions = [&] {
    for (int round = 0; round < 200; ++round) {
      std::vector<int> runs(4, 0);
      int size = 0;
      try {
        parallel(4, [&](Team& team) {
          parallel(2, [&](Team& inner) { runs[team.rank()] += inner.rank() == 0; });
          if (team.rank() == 0) size = team.size();
          if (round % 3 == 0 && team.rank() == team.size() - 1) throw std::range_error("planted");
          team.barrier();
        });
        wrong += round % 3 == 0;
      } catch (const std::range_error&) {
      }
      wrong += std::ranges::count(runs, 1) != size;
      if (size > 1) widest = size;
      if (round % 10 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  std::thread second(open_regions), third(open_regions);
  open_regions();
  second.join(), third.join();
  if (wrong == 0 && widest > 1) return;
  std::printf("%d regions went wrong, with teams of %d\n", wrong.load(), widest.load());
  ++failures;
}

int main() {
  check_regions();
  for (Offset columns = 1; columns <= 70; ++columns)
    check_dense_product<float>(columns), check_dense_product<double>(columns);
  for (bool weighted : {false, true}) {
    const Operator op(laplacian(graph(weighted), Normalization::kSymmetric, 0));
    for (Offset width = 1; width <= 70; ++width)
      check_filter<float>(op, width), check_filter<double>(op, width);
    check_unscaled_form(op);
    for (Offset heads = 1; heads <= 9; ++heads)
      check_neighbourhoods<float>(op.pattern(), heads),
          check_neighbourhoods<double>(op.pattern(), heads);
  }
  for (bool is_band : {false, true}) {
    const Index nodes = is_band ? 24000 : 4500;
    const Operator op(laplacian(graph(false, nodes, is_band), Normalization::kSymmetric, 0));
    const Recurrence recurrence = Recurrence::chebyshev(0, 2);
    for (Offset width : {1, is_band ? 17 : 37}) {
      check_strategies(op, basis_table(recurrence, std::vector{1}), width);
      check_strategies(op, basis_table(recurrence, std::vector{0, 1, 2}), width);
      check_strategies(op, filter_table(recurrence, Signal(is_band ? 4 : 7, 0.5), 1), width);
    }
  }
  std::printf("%d failures\n", failures);
  return failures > 0;
}
