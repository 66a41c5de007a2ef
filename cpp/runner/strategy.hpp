// How a call is cut up for the cache and the threads.
#pragma once

#include <bit>

#include "runner/program.hpp"
#include "runtime/machine.hpp"
#include "sparse/operator.hpp"

namespace specgcn {

constexpr Offset kLine = kCacheLine;
// Work space that is small enough not to be held to three signals.
constexpr Offset kFreeWorkSpace = Offset{16} << 20;
// Cache lines in a row of the widest panel: the sums of a wider one would not fit in registers.
constexpr Offset kMostPanelLines = 4;
// One step's work, in entries of one column, that repays a thread's barrier and its fetching of the
// rows that the others wrote.
constexpr double kSharedStepWork = 50000;
// Waves this deep have most of the gain, and a wave needs this many reaches of room.
constexpr int kDeepWave = 10, kDeepestWave = 64, kReachesForWave = 8;
// Gathers that repay moving a row into or out of a panel. A lone product needs more, since it gains
// only from slices, and the wider its rows, the less.
constexpr double kGathersPerMove = 4, kLoneGathersPerMove = 5;
// Products that repay one signal whose cache lines two threads both write.
constexpr int kProductsPerSharedOutput = 5;
// Below this many rows, there is nothing to arrange.
constexpr Offset kFewRows = 256;

// The size of a call.
struct Workload {
  Offset rows, entries;
  Offset width, element_bytes;
  int products, signals;  // signals: the inputs and outputs

  // One product, in products of one column.
  double product_cost() const { return 1 + static_cast<double>(width * element_bytes) / 32; }
};

// Whether to copy the signals into panels, which lets them be reordered, scaled and aligned. This
// is the one choice that can change rounding, so it depends on nothing but the call.
inline bool worth_packing(const Workload& work) {
  if (work.products == 0 || work.rows < kFewRows) return false;
  const double gathers_per_move = static_cast<double>(work.products) *
                                  (work.entries + 3 * work.rows) / work.rows / work.signals;
  const Offset row_bytes = work.width * work.element_bytes;
  if (work.products > 1) return gathers_per_move >= kGathersPerMove;
  return row_bytes <= kLine &&
         gathers_per_move >= (row_bytes < kLine ? 1 : 3) * kLoneGathersPerMove;
}

struct Strategy {
  int threads;
  Offset panel;             // columns that go through all steps together
  bool padded = false;      // panels are widened to whole vectors
  bool panel_each = false;  // each thread takes its own panels, or else all share each panel's rows
  int depth = 1;            // stages to a wave
  bool prefetch = false;    // the row step fetches the rows that it is about to gather
  bool stream = false;      // each thread reads all of x in order before it gathers from it

  Offset stride(Offset columns, Offset element_bytes) const {
    if (!padded) return columns;
    const Offset line = kLine / element_bytes;
    return columns > line ? round_up(columns, line) : Offset(std::bit_ceil(std::uint64_t(columns)));
  }
};

// The sizes that a strategy is weighed by.
struct Footprint {
  const Workload& work;
  const Traversal& traversal;
  int signals;          // that a step keeps alive
  double matrix_bytes;  // of one row

  double per_row(Offset panel_bytes) const { return signals * panel_bytes + matrix_bytes; }
  bool is_local() const {
    return !traversal.reach.empty() && traversal.mean_reach * kReachesForWave <= work.rows;
  }

  // The stages that fit into the cache behind each other.
  int wave_depth(Offset panel_bytes, int threads) const {
    if (!is_local() || per_row(panel_bytes) * work.rows < cache_sizes().own) return 1;
    const double reaches =
        cache_sizes().shared / (threads * traversal.mean_reach * per_row(panel_bytes));
    return static_cast<int>(std::clamp<double>(reaches - 1, 1, kDeepestWave));
  }
};

// Panels as narrow as it takes to stay in a cache, or as wide as possible if none would.
inline void cut_into_panels(const Footprint& footprint, const Program& program,
                            Strategy& strategy) {
  const Workload& work = footprint.work;
  const auto [own, shared] = cache_sizes();
  const int threads = strategy.threads;
  const Offset row_bytes = work.width * work.element_bytes, lines = ceil_div(row_bytes, kLine);
  const Offset line_set = 3 * work.rows * kLine;
  const bool room_for_each = line_set * threads <= shared;

  Offset panel_lines = kMostPanelLines;
  if (room_for_each)
    panel_lines =
        std::min(std::clamp<Offset>(own / line_set, 1, panel_lines), ceil_div(lines, threads));
  else if (line_set <= shared)
    panel_lines = 1;
  else if (footprint.wave_depth(kLine, threads) > 1)
    while (panel_lines > 1 && footprint.wave_depth(panel_lines * kLine, threads) <
                                  std::min(kDeepWave, program.stage_count()))
      panel_lines /= 2;
  Offset panel_bytes = ceil_div(lines, ceil_div(lines, panel_lines)) * kLine;
  // Half a line to each thread spares small graphs the barriers, but the threads then fight over
  // the lines of the outputs.
  if (threads > lines && row_bytes > kLine / 2 && line_set <= 4 * own &&
      work.products >= kProductsPerSharedOutput * work.signals)
    panel_bytes = kLine / 2;

  strategy.padded = true;
  strategy.panel = std::min(work.width, panel_bytes / work.element_bytes);
  const Offset panels = ceil_div(work.width, strategy.panel);
  const bool balanced = 4 * panels >= 3 * round_up(panels, threads);
  strategy.panel_each = room_for_each && balanced && panels >= threads;

  const Offset held =
      strategy.stride(strategy.panel, work.element_bytes) * (strategy.panel_each ? threads : 1);
  if (held > work.width && held * work.element_bytes * work.rows * program.buffers > kFreeWorkSpace)
    strategy.padded = panels > 1, strategy.panel_each = false;
}

inline Strategy choose_strategy(const Workload& work, const Traversal& traversal,
                                const Program& program, bool packed, bool has_values,
                                int requested_threads) {
  const double per_product = static_cast<double>(traversal.cost.back()) * work.product_cost();
  Strategy strategy{threads_for(per_product * std::max(1, work.products) / 2, requested_threads),
                    work.width};
  if (work.rows < kFewRows && strategy.threads == 1) return strategy;
  const Footprint footprint{
      work, traversal, std::max(3, program.buffers),
      4 + static_cast<double>(work.entries) / work.rows * (4 + has_values * work.element_bytes)};
  if (packed) cut_into_panels(footprint, program, strategy);
  if (!strategy.panel_each && program.stage_count() > 1)
    strategy.threads =
        static_cast<int>(std::clamp<double>(per_product / kSharedStepWork, 1, strategy.threads));

  const Offset panel_bytes =
      strategy.stride(strategy.panel, work.element_bytes) * work.element_bytes;
  const Offset signal_bytes = panel_bytes * work.rows, own = cache_sizes().own;
  const Offset waves =
      ceil_div(program.stage_count(), footprint.wave_depth(panel_bytes, strategy.threads));
  strategy.depth = static_cast<int>(ceil_div(program.stage_count(), waves));
  const bool shared = strategy.threads > 1 && !strategy.panel_each;
  strategy.prefetch = !footprint.is_local() && signal_bytes > (shared ? own / 4 : own);
  strategy.stream =
      shared && !footprint.is_local() && panel_bytes < kLine / 2 && signal_bytes <= 2 * own;
  return strategy;
}

}  // namespace specgcn
