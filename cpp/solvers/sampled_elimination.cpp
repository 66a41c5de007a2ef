#include "solvers/sampled_elimination.hpp"

#include "solvers/conjugate_gradients.hpp"

namespace specgcn {
namespace {

// A solve takes 15 to 60 steps. One that gets this far has been stalled by rounding.
constexpr Offset kMostSteps = 500;
// Nodes are eliminated in rounds by degree, with kRoundsPerDoubling rounds for each doubling. Each
// is delayed by a random number of rounds below kRandomRounds. Too little chance lets a front of
// long lists sweep over a mesh, and too much scatters neighbours in memory.
constexpr int kRoundsPerDoubling = 8, kRandomRounds = 8;

Array<Index> order_by_degree(const System& system, std::span<const Index> nearby) {
  const Csr& csr = system.pattern();
  const int last_round = 32 * kRoundsPerDoubling + kRandomRounds;
  Array<Index> rounds(csr.rows), starts(last_round + 2, 0), order(csr.rows);
  for (Index node = 0; node < csr.rows; ++node) {
    const double doublings = std::log2(static_cast<float>(csr.length(node) + 1));
    rounds[node] =
        system.is_fixed(node)
            ? last_round
            : static_cast<Index>(doublings * kRoundsPerDoubling + scramble(node) % kRandomRounds);
    ++starts[rounds[node] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index node : nearby) order[starts[rounds[node]]++] = node;
  return order;
}

struct Link {
  double weight;
  Index row;
};

// The sampled edges that wait at each node, in chained cache lines that are used again.
class WaitingEdges {
 public:
  explicit WaitingEdges(Index nodes) : heads_(nodes, {-1, kPerLine}) { lines_.reserve(nodes); }

  void add(Index a, Index b, double weight) {
    Head& head = heads_[std::min(a, b)];
    if (head.count == kPerLine) {
      if (spare_ < 0) spare_ = static_cast<Index>(lines_.size()), lines_.emplace_back().next = -1;
      const Index line = std::exchange(spare_, lines_[spare_].next);
      lines_[line].next = head.line;
      head = {line, 0};
    }
    lines_[head.line].weights[head.count] = weight;
    lines_[head.line].rows[head.count++] = std::max(a, b);
  }

  template <class Visit>
  void drain(Index node, Visit visit) {
    if (node + 4 < std::ssize(heads_) && heads_[node + 4].line >= 0)
      __builtin_prefetch(&lines_[heads_[node + 4].line]);
    for (auto [number, count] = heads_[node]; number >= 0; count = kPerLine) {
      Line& line = lines_[number];
      for (int i = 0; i < count; ++i) visit(line.rows[i], line.weights[i]);
      number = std::exchange(line.next, std::exchange(spare_, number));
    }
  }

 private:
  static constexpr int kPerLine = 5;
  struct Line {
    double weights[kPerLine];
    Index rows[kPerLine], next;
  };
  struct Head {
    Index line, count;
  };
  Array<Head> heads_;
  Array<Line> lines_;
  Index spare_ = -1;
};

}  // namespace

SampledElimination::SampledElimination(std::shared_ptr<const System> given,
                                       std::span<const Index> nearby, int threads)
    : FactoredMethod(std::move(given)) {
  adopt_order(order_by_degree(*system, nearby), threads);
  renumber(threads);
  eliminate();
  measure_amplification(threads);
}

// The rows are left unsorted, which neither the product nor the elimination minds.
void SampledElimination::renumber(int threads) {
  const Csr& csr = system->pattern();
  const Index count = system->free_nodes;
  links_ = {count, count, Array<Offset>(count + Offset{1}, 0), {}};
  parallel_rows(count, csr.entries(), threads, [&](Offset row) {
    const auto is_free = [&](Index node) { return position[node] < count; };
    links_.indptr[row + 1] = count == csr.rows
                                 ? csr.length(order[row])
                                 : std::ranges::count_if(csr.neighbours(order[row]), is_free);
  });
  std::partial_sum(links_.indptr.begin(), links_.indptr.end(), links_.indptr.begin());
  links_.indices = Array<Index>(links_.entries());
  weights_ = Array<double>(links_.entries());
  parallel_rows(count, csr.entries(), threads, [&](Offset row) {
    Offset place = links_.indptr[row];
    for (Offset at = csr.indptr[order[row]]; at < csr.indptr[order[row] + 1]; ++at) {
      if (position[csr.indices[at]] >= count) continue;
      links_.indices[place] = position[csr.indices[at]];
      weights_[place++] = system->weight(at);
    }
  });
  ground_ = by_row(threads, [&](Index node) { return system->ground[node]; });
  chunks_ = plain_traversal(links_, threads);
  traversal = &chunks_;
}

void SampledElimination::eliminate() {
  const Index count = system->free_nodes;
  Structure at{{},
               Array<Index>(count + Offset{1}),
               {},
               Array<Offset>(count + Offset{1}, 0),
               Array<Offset>(count + Offset{1}, 0)};
  std::iota(at.firsts.begin(), at.firsts.end(), 0);
  at.rows.reserve(3 * links_.entries());
  values_.reserve(3 * links_.entries() + count);
  leaks_ = Array<double>(count);

  WaitingEdges waiting(count);
  Array<double> ground = ground_, merged(count, 0), sums;
  Array<Link> star(count + Offset{1});
  for (Index node = 0; node < count; ++node) {
    if (node % 64 == 0) poll_interrupt();
    Offset degree = 0;
    const auto take = [&](Index row, double weight) {
      star[degree].row = row;
      degree += merged[row] == 0 && weight > 0;
      merged[row] += weight;
    };
    for (Offset i = links_.indptr[node]; i < links_.indptr[node + 1]; ++i)
      if (links_.indices[i] > node) take(links_.indices[i], weights_[i]);
    waiting.drain(node, take);
    for (Offset i = 0; i < degree; ++i) star[i].weight = std::exchange(merged[star[i].row], 0);
    std::sort(&star[0], &star[degree],
              [](const Link& a, const Link& b) { return a.weight > b.weight; });

    sums.resize(degree + 1);  // of the weights before each
    sums[0] = 0;
    for (Offset i = 0; i < degree; ++i) sums[i + 1] = sums[i] + star[i].weight;
    const double inverse = 1 / (sums[degree] + ground[node]);
    values_.push_back(inverse);
    leaks_[node] = ground[node] * inverse;
    for (Offset i = 0; i < degree; ++i) {
      const auto [weight, row] = star[i];
      const double chance = (1 + signed_uniform(at.rows.size())) / 2 * sums[i];
      at.rows.push_back(row);
      values_.push_back(weight * inverse);
      ground[row] += weight * leaks_[node];
      if (i == 0) continue;
      // All its edges to heavier neighbours go to one of them, drawn by weight.
      Offset drawn = 0;
      for (Offset span = i; span > 1; span -= span / 2)
        drawn += sums[drawn + span / 2] <= chance ? span / 2 : 0;
      waiting.add(row, star[drawn].row, weight * (sums[i] * inverse));
    }
    at.row_starts[node + 1] = std::ssize(at.rows);
    at.value_starts[node + 1] = std::ssize(values_);
  }
  at.trunk = {{0, count}};
  structure_ = std::make_shared<Structure>(std::move(at));
}

bool SampledElimination::correct(Panels& work, const Goal& goal) const {
  for (Panels::Vector* vector : {&work.x, &work.p, &work.q}) work.allocated(*vector);
  work.each_chunk([&](const Chunk& chunk) { work.clear(work.x, chunk); });
  const auto multiply = [this](Panels& on, const Chunk& chunk) {
    const Flows pass{links_.indptr.data(), links_.indices.data(), weights_.data(),
                     ground_.data(),       on.p.data(),           on.q.data()};
    current_kernels().panels.flows(pass, on.width, chunk.begin, chunk.end);
  };
  const auto precondition = [this](Panels& on) { substitute(on.q, on); };
  const Array<double> unweighted;
  const Progress progress = conjugate_gradients(
      {multiply, precondition, unweighted, scale, scale, 0, kMostSteps, 0, true}, work, goal);
  std::swap(work.r, work.x);
  return progress.converged;
}

}  // namespace specgcn
