// Approximate minimum degree (Amestoy, Davis and Duff 1996).
//
// An eliminated node becomes an element: the clique of its neighbours, kept as a list. A variable
// is a node that remains, or several that have the same neighbours. It lists its elements and then
// the variables next to it, and that list never grows.
#include "solvers/minimum_degree.hpp"

#include <bit>

#include "sparse/ordering.hpp"

namespace specgcn {
namespace {

constexpr Index kNone = -1;
// Up to this degree an elimination adds no more edges than it removes, so the order hardly matters,
// and all go in one sweep through memory.
constexpr Index kFreeDegree = 2;
// About as many nodes as the second-level cache holds, with their lists.
constexpr Index kCachedNodes = 20000;
// Up to this degree, nodes go from one window of neighbours after another, while it is in the
// cache.
constexpr Index kLocalDegree = 6, kWindow = 32768;

struct Node {
  Offset start;
  Offset mark = 0;  // of an element: the stamp, plus its size outside the newest element
  Index elements = 0, length = 0;
  Index size = 1;    // of a variable: its nodes, negated while it is in the newest element; else 0
  Index degree = 0;  // of a variable: a bound on it; of an element: its size, or kNone if absorbed
};

class QuotientGraph {
 public:
  QuotientGraph(const System& system, const Array<Index>& nodes, const Array<Index>& number_of)
      : count_(static_cast<Index>(nodes.size())),
        remaining_(count_),
        nodes_(count_),
        parent_(count_, kNone),
        columns_(count_, 0) {
    const Csr& csr = system.pattern();
    pool_.reserve(2 * csr.entries());
    for (Index i = 0; i < count_; ++i) {
      look_ahead(csr, nodes, i, count_);
      const Offset start = std::ssize(pool_);
      for (Index neighbour : csr.neighbours(nodes[i]))
        if (number_of[neighbour] != kNone) pool_.push_back(number_of[neighbour]);
      const auto length = static_cast<Index>(std::ssize(pool_) - start);
      nodes_[i] = {start, 0, 0, length, 1, length};
    }
  }

  bool eliminate_all(const Effort& limit, Effort& effort) {
    for (Offset step = 0; remaining_ > 0; ++step) {
      if (step % 16 == 0) poll_interrupt();
      const Index pivot = dequeue();
      columns_[pivot] = std::exchange(nodes_[pivot].size, 0);
      form_element(pivot);
      effort.search += static_cast<double>(measure_overlaps());
      update_variables(pivot);
      if (std::ssize(members_) > kFreeDegree) merge_twins();
      finish_element(pivot);
      effort.add_columns(columns_[pivot], nodes_[pivot].degree);
      if (!effort.within(limit)) return false;
    }
    return true;
  }

  // Each element comes straight after those that it absorbed, which keeps its rows in the cache.
  Groups groups() {
    Array<Index> total(columns_.begin(), columns_.end()), next(count_);
    for (Index pivot : pivots_)
      if (parent_[pivot] != kNone) total[parent_[pivot]] += total[pivot];
    // From the roots down, each takes the end of what is left of its parent's range.
    Array<Index> free_end(count_);
    std::vector<unsigned char> begins_group(count_, 0);
    Index roots_end = count_;
    for (auto pivot = pivots_.rbegin(); pivot != pivots_.rend(); ++pivot) {
      Index& end = parent_[*pivot] == kNone ? roots_end : free_end[parent_[*pivot]];
      next[*pivot] = free_end[*pivot] = end - columns_[*pivot];
      begins_group[next[*pivot]] = 1;
      end -= total[*pivot];
    }
    Groups groups{Array<Index>(count_), {}};
    for (Index i = 0; i < count_; ++i) {
      Index pivot = i;
      while (columns_[pivot] == 0) pivot = parent_[pivot];
      for (Index on = i; on != pivot;) on = std::exchange(parent_[on], pivot);
      groups.order[next[pivot]++] = i;
      if (begins_group[i]) groups.firsts.push_back(i);
    }
    return groups;
  }

 private:
  // A variable is queued again when its degree changes, and the stale entry is skipped.
  void enqueue(Index i) {
    if (i < closed_) return;
    const Index degree = std::max(nodes_[i].degree, kFreeDegree);
    if (degree >= std::ssize(queues_)) queues_.resize(degree + 1);
    queues_[degree].push_back(i);
    least_ = std::min(least_, degree);
  }

  Index dequeue() {
    for (;;) {
      while (closed_ > 0 && least_ > kLocalDegree) open_window();
      if (queues_[least_].empty()) {
        ++least_;
        continue;
      }
      std::vector<Index>& queue = queues_[least_];
      const Index i = queue.back();
      queue.pop_back();
      if (queue.size() >= 12 && count_ > kCachedNodes) fetch_ahead(&queue.back());
      if (nodes_[i].size > 0 && std::max(nodes_[i].degree, kFreeDegree) == least_) return i;
    }
  }

  void open_window() {
    const Index end = std::exchange(closed_, std::max(closed_ - kWindow, 0));
    for (Index i = closed_; i < end; ++i)
      if (nodes_[i].size > 0) enqueue(i);
  }

  // The next pivots lie far apart, and each leads to its list, and that to its neighbours.
  void fetch_ahead(const Index* next) {
    __builtin_prefetch(&nodes_[next[-11]]);
    __builtin_prefetch(pool_.data() + nodes_[next[-7]].start);
    if (const Node& node = nodes_[next[-4]]; node.size > 0)
      for (Index i : list(node, 0, node.length)) __builtin_prefetch(&nodes_[i]);
    if (const Node& node = nodes_[next[-2]]; node.size > 0)
      for (Index i : list(node, 0, node.length)) __builtin_prefetch(pool_.data() + nodes_[i].start);
  }

  std::span<Index> list(const Node& node, Index begin, Index end) {
    return {pool_.data() + node.start + begin, static_cast<std::size_t>(end - begin)};
  }

  void absorb(Index element, Index into) {
    nodes_[element].degree = kNone;
    parent_[element] = into;
  }

  // Gathers the pivot's neighbours in `members_`.
  void form_element(Index pivot) {
    const Node& own = nodes_[pivot];
    members_.clear();
    const auto take = [&](std::span<const Index> variables) {
      for (Index i : variables) {
        if (nodes_[i].size <= 0) continue;
        nodes_[i].size = -nodes_[i].size;
        members_.push_back({i, 0, kNone});
      }
    };
    for (Index element : list(own, 0, own.elements)) {
      if (nodes_[element].degree == kNone) continue;
      take(list(nodes_[element], 0, nodes_[element].length));
      absorb(element, pivot);
    }
    take(list(own, own.elements, own.length));
    pivots_.push_back(pivot);
  }

  // Marks how much of each neighbouring element lies outside the new one. Returns the entries read.
  Offset measure_overlaps() {
    stamp_ += count_ + Offset{1};
    Offset entries = 0;
    for (const Member& member : members_) {
      const Node& variable = nodes_[member.variable];
      entries += variable.length;
      for (Index number : list(variable, 0, variable.elements)) {
        Node& element = nodes_[number];
        element.mark =
            (element.mark >= stamp_ ? element.mark : stamp_ + element.degree) + variable.size;
      }
    }
    return entries;
  }

  // Prunes each member's list, puts the new element in it, and bounds its degree outside that.
  void update_variables(Index pivot) {
    for (Member& member : members_) {
      Node& variable = nodes_[member.variable];
      Index* entries = pool_.data() + variable.start;
      Index kept = 0;
      Offset outside = 0;
      for (Index element : list(variable, 0, variable.elements)) {
        if (nodes_[element].degree == kNone) continue;
        if (nodes_[element].mark == stamp_) {
          absorb(element, pivot);
          continue;
        }
        outside += nodes_[element].mark - stamp_;
        member.hash += entries[kept++] = element;
      }
      const Index elements = kept;
      for (Index other : list(variable, variable.elements, variable.length)) {
        const Index size = std::max(nodes_[other].size, 0);  // without an unpredictable branch
        entries[kept] = other;
        kept += size > 0;
        outside += size;
        member.hash += size > 0 ? other : 0;
      }
      if (kept == 0) {  // It has no other neighbours, so it goes with the pivot.
        columns_[pivot] -= std::exchange(variable.size, 0);
        parent_[member.variable] = pivot;
        continue;
      }
      entries[kept] = entries[elements];
      entries[elements] = pivot;
      variable.elements = elements + 1;
      variable.length = kept + 1;
      variable.degree = static_cast<Index>(std::min<Offset>(variable.degree, outside));
    }
  }

  // Makes one variable of those members that have the same lists.
  void merge_twins() {
    const std::size_t slots = std::bit_ceil(2 * members_.size());
    heads_.assign(slots, kNone);
    for (Index m = 0; m < std::ssize(members_); ++m) {
      Member& member = members_[m];
      if (nodes_[member.variable].size == 0) continue;
      Index& head = heads_[member.hash & (slots - 1)];
      Index at = head;
      while (at != kNone && !are_twins(members_[at], member)) at = members_[at].next;
      if (at == kNone) {
        member.next = std::exchange(head, m);
      } else {
        nodes_[members_[at].variable].size += std::exchange(nodes_[member.variable].size, 0);
        parent_[member.variable] = members_[at].variable;
      }
    }
  }

  struct Member {
    Index variable;
    std::uint32_t hash;
    Index next;
  };

  bool are_twins(const Member& first, const Member& second) {
    if (first.hash != second.hash) return false;
    const Node &a = nodes_[first.variable], &b = nodes_[second.variable];
    if (a.length != b.length || a.elements != b.elements) return false;
    ++stamp_;
    for (Index i : list(a, 0, a.length)) nodes_[i].mark = stamp_;
    return std::ranges::all_of(list(b, 0, b.length),
                               [&](Index i) { return nodes_[i].mark == stamp_; });
  }

  void finish_element(Index pivot) {
    remaining_ -= columns_[pivot];
    Node& element = nodes_[pivot];
    if (std::ssize(members_) > element.length) {
      element.start = std::ssize(pool_);
      pool_.resize(pool_.size() + members_.size());
    }
    element.length = element.degree = 0;
    for (const Member& member : members_) element.degree -= nodes_[member.variable].size;
    for (const Member& member : members_) {
      Node& variable = nodes_[member.variable];
      if (variable.size == 0) continue;
      variable.size = -variable.size;
      const Offset degree = Offset{variable.degree} + element.degree;
      variable.degree = static_cast<Index>(std::min<Offset>(degree, remaining_)) - variable.size;
      enqueue(member.variable);
      pool_[element.start + element.length++] = member.variable;
    }
  }

  const Index count_;
  Index remaining_, least_ = 0;
  Index closed_ = count_;  // The nodes below this are not yet queued.
  Offset stamp_ = 0;
  Array<Node> nodes_;
  Array<Index> pool_, pivots_, heads_;
  Array<Index> parent_;   // what absorbed an element, or what a variable became part of
  Array<Index> columns_;  // the nodes that were eliminated with a pivot; else 0
  std::vector<std::vector<Index>> queues_ = decltype(queues_)(kLocalDegree + 2);
  std::vector<Member> members_;
};

}  // namespace

std::optional<Groups> minimum_degree(const System& system, std::span<const Index> nearby,
                                     const Effort& limit, Effort& effort) {
  // A hub's list would be read once for each of its neighbours, so hubs are left until the end.
  const Csr& csr = system.pattern();
  const double hub_degree = std::max(64.0, 2 * std::sqrt(csr.rows));
  Array<Index> nodes, hubs, number_of(csr.rows, kNone);
  nodes.reserve(system.free_nodes);
  for (Index node : nearby) {
    if (system.is_fixed(node)) continue;
    const bool is_hub = static_cast<double>(csr.length(node)) > hub_degree;
    if (!is_hub) number_of[node] = static_cast<Index>(nodes.size());
    (is_hub ? hubs : nodes).push_back(node);
  }
  QuotientGraph graph(system, nodes, number_of);
  if (!graph.eliminate_all(limit, effort)) return {};
  Groups groups = graph.groups();
  for (Index& node : groups.order) node = nodes[node];
  if (!hubs.empty()) groups.firsts.push_back(static_cast<Index>(nodes.size()));
  groups.order.insert(groups.order.end(), hubs.begin(), hubs.end());
  groups.firsts.push_back(system.free_nodes);
  return groups;
}

}  // namespace specgcn
