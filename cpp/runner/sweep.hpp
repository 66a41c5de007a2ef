// The order in which a team visits (stage, chunk) pairs.
//
// This is temporal blocking. A chunk may run a stage once every chunk in its reach has run the
// stage before. Where the reach is short, as on meshes and roads, several stages can follow each
// other across the rows like a wave, each finding its operands still in the cache. Each thread
// sends such a wave over its own rows. What a wave cannot do, near another thread's rows, is then
// done stage by stage.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/parallel.hpp"
#include "sparse/traversal.hpp"

namespace specgcn {

// Runs stages [first, last) on as much of the chunks [begin, end) as depends on no other chunk.
template <class Visit>
void run_wave(const Traversal& traversal, Index begin, Index end, int first, int last,
              Visit visit) {
  std::vector<Index> next(last - first, begin);
  for (std::size_t s = 1; s < next.size(); ++s)
    for (next[s] = next[s - 1]; next[s] < end && traversal.reach[next[s]].first < next[s - 1];)
      ++next[s];
  while (next[0] < end) {
    visit(first, next[0]++);
    for (int s = 1; s < last - first; ++s)
      while (next[s] < end && traversal.reach[next[s]].last < next[s - 1])
        visit(first + s, next[s]++);
  }
}

// One pass of a team through a program. `depth` stages make a wave; 1 means none.
class Sweep {
 public:
  Sweep(const Traversal& traversal, int stages, int depth, bool shared)
      : traversal_(traversal),
        stages_(stages),
        depth_(depth),
        taken_(shared ? traversal.chunks.size() : 0) {}

  // Calls panel(stage, chunk) for every pair. A team may do this repeatedly, counting `pass` up.
  // If the panel has ghosts, they travel while the chunks that do not read them run.
  template <class Panel>
  void run(Team& team, Offset pass, Panel& panel) {
    const bool alone = taken_.empty();
    // The team can shrink at any barrier, so shares are found anew.
    const auto share = [&](int rank) {
      const auto begin = [&](int of) {
        return std::max(traversal_.boundary, share_begin(traversal_, of, team.size()));
      };
      return std::pair(begin(rank), begin(rank + 1));
    };
    const auto try_chunk = [&](int stage, Index chunk) {
      if (!alone && !take(chunk, pass * stages_ + stage)) return;
      panel(stage, traversal_.chunks[chunk]);
      team.poll();
    };

    for (int first = 0; first < stages_; first += depth_) {
      const int last = std::min(first + depth_, stages_);
      if (last - first > 1) {
        const auto [begin, end] = share(team.rank());
        run_wave(traversal_, begin, end, first, last, try_chunk);
        if (alone) continue;
        team.barrier();
      }
      for (int stage = first; stage < last; ++stage) {
        const bool exchanging = team.rank() == 0 && panel.start_exchange(stage);
        const auto [begin, end] = share(team.rank());
        for (Index chunk = begin; chunk < end; ++chunk) try_chunk(stage, chunk);
        if (alone) continue;
        // A thread that finishes early helps its neighbour, from the far end of that one's share.
        const auto [help_begin, help_end] = share((team.rank() + 1) % team.size());
        for (Index chunk = help_end; chunk-- > help_begin;) try_chunk(stage, chunk);
        if (exchanging) panel.finish_exchange();
        team.barrier();
        if (traversal_.boundary == 0) continue;
        for (Index chunk = 0; chunk < traversal_.boundary; ++chunk) try_chunk(stage, chunk);
        team.barrier();
      }
    }
  }

 private:
  bool take(Index chunk, Offset turn) {
    std::atomic<Offset>& taken = taken_[chunk];
    return taken.load(std::memory_order_relaxed) == turn &&
           taken.compare_exchange_strong(turn, turn + 1, std::memory_order_relaxed);
  }

  const Traversal& traversal_;
  int stages_, depth_;
  std::vector<std::atomic<Offset>> taken_;  // stages that have been started on each chunk
};

}  // namespace specgcn
