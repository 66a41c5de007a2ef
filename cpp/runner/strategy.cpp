#include "runner/strategy.hpp"

#include <bit>

#include "runtime/machine.hpp"
#include "runtime/tune.hpp"

namespace specgcn {
namespace {

constexpr Offset kLine = kCacheLine;
// Work space that is small enough not to be held to three signals.
constexpr Offset kFreeWorkSpace = Offset{16} << 20;

}  // namespace

double Workload::product_cost() const {
  return 1 + static_cast<double>(width * element_bytes) / 32;
}

bool worth_packing(const Workload& work) {
  if (tune("T_PACK", -1) >= 0) return tune("T_PACK", -1) > 0;
  if (work.products == 0 || work.rows < 256) return false;
  const double gathers_per_move = static_cast<double>(work.products) *
                                  (work.entries + 3 * work.rows) / work.rows / work.signals;
  return gathers_per_move >= (work.width * work.element_bytes <= 32 ? 2 : 10);
}

Offset Strategy::stride(Offset columns, Offset element_bytes) const {
  if (!padded) return columns;
  const Offset line = kLine / element_bytes;
  return columns > line ? round_up(columns, line) : Offset(std::bit_ceil(std::uint64_t(columns)));
}

Strategy choose_strategy(const Workload& work, const Layout& layout, const Program& program,
                         bool packed, bool has_values, int requested_threads) {
  const double per_product = static_cast<double>(layout.cost.back()) * work.product_cost();
  Strategy strategy{threads_for(per_product * std::max(1, work.products) / 2, requested_threads),
                    work.width, false, false, 1};
  if (work.rows < 256 && strategy.threads == 1) return strategy;
  const Offset row_bytes = work.width * work.element_bytes;
  if (packed) {
    const Offset lines = ceil_div(row_bytes, kLine);
    Offset panel_lines = std::min<Offset>(lines, tune("T_LINES", 2));
    if (lines >= strategy.threads && tune("T_EACH", 1))
      panel_lines = std::min(panel_lines, ceil_div(lines, strategy.threads));
    const Offset panels = ceil_div(lines, panel_lines);
    strategy.panel = std::min(work.width, panel_lines * kLine / work.element_bytes);
    strategy.panel_each = tune("T_EACH", 1) && panels >= strategy.threads;
    strategy.padded = true;
    const Offset held = strategy.stride(strategy.panel, work.element_bytes) *
                        (strategy.panel_each ? strategy.threads : 1);
    if (held > work.width &&
        held * work.element_bytes * work.rows * program.buffers > kFreeWorkSpace)
      strategy.padded = strategy.panel < work.width, strategy.panel_each = false;
  }
  if (!layout.reach.empty() && program.stage_count() > 1) {
    const double bytes_per_row =
        std::max(3, program.buffers) * strategy.panel * work.element_bytes + 4.0 +
        static_cast<double>(work.entries) / work.rows * (4 + has_values * work.element_bytes);
    const double budget = tune("T_CACHE", cache_sizes().shared / 1024) * 1024;
    const int depth =
        static_cast<int>(std::min<double>(budget / (layout.mean_reach * bytes_per_row) - 1, 64));
    if (depth > 1 && bytes_per_row * work.rows > cache_sizes().own &&
        layout.mean_reach * 8 < work.rows)
      strategy.depth =
          static_cast<int>(ceil_div(program.stage_count(), ceil_div(program.stage_count(), depth)));
  }
  return strategy;
}

}  // namespace specgcn
