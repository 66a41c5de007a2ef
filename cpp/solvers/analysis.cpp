// Where an exact factor has entries. A group's later rows are its own neighbours, and the rows of
// each earlier group whose first later row is one of its columns.
#include "solvers/minimum_degree.hpp"
#include "sparse/ordering.hpp"

namespace specgcn {
namespace {

// The most columns of a supernode. Wider ones make better dense products, and store more zeros.
constexpr Index kMostColumns = 48;

}  // namespace

std::shared_ptr<Analysis> analyse(const System& system, std::span<const Index> nearby,
                                  const Effort& limit) {
  Effort foreseen;  // the ordering's own estimate, which leaves out the hubs
  std::optional<Groups> groups = minimum_degree(system, nearby, limit, foreseen);
  if (!groups) return nullptr;
  const Csr& csr = system.pattern();
  const Index free_nodes = system.free_nodes;
  const Offset count = std::ssize(groups->firsts) - 1;

  auto analysis = std::make_shared<Analysis>();
  Analysis& at = *analysis;
  at.order = std::move(groups->order);
  for (Index node = 0; node < csr.rows && std::ssize(at.order) < csr.rows; ++node)
    if (system.is_fixed(node)) at.order.push_back(node);
  Array<Index> position(csr.rows);
  for (Index row = 0; row < csr.rows; ++row) position[at.order[row]] = row;

  // Each supernode waits in a list at its first later row.
  Array<Index> waiting(free_nodes, -1), next_waiting, seen_by(csr.rows, -1), later;
  for (auto* array : {&at.firsts, &next_waiting}) array->reserve(count + count / 8);
  for (auto* array : {&at.row_starts, &at.value_starts})
    array->reserve(count + count / 8), array->push_back(0);
  at.rows.reserve(csr.entries() * 2);
  Effort counted{foreseen.search};
  for (Index group = 0; group < count; ++group) {
    const Index begin = groups->firsts[group], end = groups->firsts[group + 1];
    later.clear();
    const auto take = [&](Index row) {
      if (row >= end && row < free_nodes && std::exchange(seen_by[row], group) != group)
        later.push_back(row);
    };
    for (Index column = begin; column < end; ++column) {
      look_ahead(csr, at.order, column, free_nodes);
      for (Index child = waiting[column]; child >= 0; child = next_waiting[child])
        for (Offset i = at.row_starts[child]; i < at.row_starts[child + 1]; ++i) take(at.rows[i]);
      for (Index neighbour : csr.neighbours(at.order[column])) take(position[neighbour]);
    }
    std::ranges::sort(later);
    counted.add_columns(end - begin, static_cast<double>(later.size()));
    if (!counted.within(limit)) return nullptr;

    for (Index first = begin; first < end; first += kMostColumns) {
      const Index last = std::min(first + kMostColumns, end);
      at.firsts.push_back(first);
      for (Index row = last; row < end; ++row) at.rows.push_back(row);
      for (Index row : later) at.rows.push_back(row);
      at.row_starts.push_back(std::ssize(at.rows));
      at.value_starts.push_back(at.value_starts.back() +
                                (last - first) * (end - first + std::ssize(later)));
      const auto number = static_cast<Index>(next_waiting.size());
      next_waiting.push_back(
          last == end && !later.empty() ? std::exchange(waiting[later[0]], number) : -1);
    }
  }
  at.firsts.push_back(free_nodes);
  at.divide();
  at.effort = {counted.search, std::max(counted.entries, foreseen.entries),
               std::max(counted.operations, foreseen.operations)};
  return analysis;
}

std::pair<Array<Index>, Index> survey(const Csr& csr) {
  constexpr Offset kSamples = 64;
  Array<Index> position = given_order(csr);
  Array<Index> order = breadth_first(csr, position);
  for (Index i = 0; i < csr.rows; ++i) position[order[i]] = i;
  // A node lies one level's width after the neighbour from which it was reached.
  Index width = 0;
  for (Offset i = 0; i < csr.rows; i += csr.rows / kSamples + 1)
    for (Index neighbour : csr.neighbours(order[i]))
      width = std::max(width, static_cast<Index>(i) - position[neighbour]);
  return {std::move(order), width};
}

}  // namespace specgcn
