#include "runner/strategy.hpp"

#include "runtime/machine.hpp"

namespace specgcn {
namespace {

constexpr Offset kLine = kCacheLine;
// The widest panel: the sums of a wider one would not fit in registers.
constexpr Offset kWidestPanel = 4 * kLine;
// Work space up to this many bytes is always allowed. Beyond it, the limit is three signals.
constexpr Offset kFreeWorkSpace = Offset{16} << 20;
// A call works in panels if the memory holds fewer than this many of its signals. In place, it
// would need whole signals as work space, beside its input and its result.
constexpr Offset kSignalsInMemory = 8;
// Below this many rows, there is nothing to arrange.
constexpr Offset kFewRows = 256;
// One step's work, in entries of one column, that repays a thread's barrier.
constexpr double kSharedStepWork = 50000;
// A wave (see sweep.hpp) of kDeepWave stages has most of the gain. Waves need a pattern whose rows
// number at least kReachesForWave times its mean reach.
constexpr int kDeepWave = 10, kDeepestWave = 64, kReachesForWave = 8;
// Gathers for each row that is moved into or out of a panel. From the first number on, panels are
// worth a trial. From the second on, they are sure to pay for narrow rows.
constexpr double kFewestGathersPerMove = 2, kEnoughGathersPerMove = 6;

double gathers_per_move(const Csr& csr, const Shape& shape) {
  return shape.products * csr.product_work() / csr.rows / shape.signals;
}

// Ranks must all choose alike, and their memories may differ.
bool is_short_of_memory(const Choices& call) {
  const Offset bytes = call.shape.row_bytes() * call.pattern.rows;
  return call.shape.products > 1 && call.shape.row_bytes() > kWidestPanel && !call.has_halo &&
         bytes > kFreeWorkSpace && kSignalsInMemory * bytes > available_memory();
}

bool can_reorder(const Csr& csr) { return csr.rows == csr.columns && csr.rows >= kFewRows; }

bool is_local(const Traversal& traversal) {
  return !traversal.reach.empty() &&
         traversal.mean_reach * kReachesForWave <= traversal.chunks.back().end;
}

}  // namespace

// Wide rows gain the least from a panel, and a lone product on them never gains enough.
bool must_pack(const Csr& csr, const Shape& shape) {
  if (!can_reorder(csr)) return false;
  if (shape.products == 1 && shape.row_bytes() > kLine) return false;
  const double factor = shape.row_bytes() < kLine ? 1 : 3;
  return gathers_per_move(csr, shape) >= factor * kEnoughGathersPerMove;
}

bool Choices::may_pack() const {
  return can_reorder(pattern) && gathers_per_move(pattern, shape) >= kFewestGathersPerMove;
}

bool Choices::is_trivial() const { return pattern.rows < kFewRows && shape.threads == 1; }

Strategy Choices::guess() const {
  if (is_trivial() && !is_packed) return {Layout::kPlain, 1, 0, false, false};
  Strategy strategy =
      is_packed || (may_pack() && is_short_of_memory(*this)) ? packed() : in_place();
  if (!strategy.panel_each && shape.products > 1) {
    const double step = pattern.product_work() * shape.product_cost();
    strategy.threads =
        static_cast<int>(std::clamp<double>(step / kSharedStepWork, 1, shape.threads));
  }
  // Rows that another core has just written may be as far away as memory.
  const Offset own = cache_sizes().own;
  const bool is_shared = strategy.threads > 1 && !strategy.panel_each && shape.products > 1 &&
                         !is_local(traversal(strategy.layout));
  strategy.prefetch = row_bytes(strategy) > kNarrowRowBytes &&
                      row_bytes(strategy) * pattern.columns > (is_shared   ? own / 4
                                                               : is_packed ? own
                                                                           : 4 * own);
  strategy.stream = can_stream(strategy);
  return strategy;
}

// Narrow rows gain from slices. Wide ones gain from an order, if they are beyond the cache.
Strategy Choices::in_place() const {
  Strategy strategy{Layout::kPlain, shape.threads, 0};
  if (shape.row_bytes() < kLine && shape.planning >= Planning::kSlices)
    strategy.layout = Layout::kSorted;
  const Strategy local{Layout::kLocal, shape.threads, 0};
  const bool is_large = shape.row_bytes() * pattern.rows > 2 * cache_sizes().shared;
  return is_large && is_possible(local) && pattern.is_scattered() ? local : strategy;
}

// Each thread gets its own panel, a cache line wide, if the cache holds two such signals for each.
// Otherwise they share one: as wide as still allows a deep wave or, where there are no waves, the
// two lines that memory delivers together.
Strategy Choices::packed() const {
  const Layout layouts[] = {Layout::kPlain, Layout::kGivenPlan, Layout::kQuickPlan, Layout::kPlan};
  const auto with_panel = [&](Offset bytes, bool each) {
    return Strategy{layouts[static_cast<int>(shape.planning)], shape.threads,
                    std::min(shape.width, bytes / shape.element_bytes), each};
  };
  if (2 * pattern.rows * kLine * shape.threads <= cache_sizes().shared) {
    if (is_possible(with_panel(kLine, true))) return with_panel(kLine, true);
    if (pattern.rows * kLine <= 3 * cache_sizes().own && is_possible(with_panel(kLine / 2, true)))
      return with_panel(kLine / 2, true);
    return with_panel(shape.row_bytes() <= kWidestPanel ? kWidestPanel : kLine, false);
  }
  if (wave_depth(with_panel(kLine, false), 3) == 1) return with_panel(2 * kLine, false);
  Offset bytes = kWidestPanel;
  while (bytes > kLine &&
         wave_depth(with_panel(bytes, false), 3) < std::min(kDeepWave, shape.products))
    bytes /= 2;
  return with_panel(bytes, false);
}

std::vector<Strategy> Choices::variants_of(const Strategy& strategy) const {
  std::vector<Strategy> variants;
  variants.reserve(10);
  const auto add = [&](auto change) {
    Strategy other = strategy;
    change(other);
    other.panel = std::min(other.panel, shape.width);
    other.prefetch = other.prefetch && row_bytes(other) > kNarrowRowBytes;
    other.stream = other.stream && can_stream(other);
    if (other != strategy && is_possible(other)) variants.push_back(other);
  };
  const Offset line = kLine / shape.element_bytes,
               panel = std::bit_ceil<std::uint64_t>(strategy.panel);
  const Offset share =
      std::bit_floor<std::uint64_t>(std::bit_ceil<std::uint64_t>(shape.width) / shape.threads);
  if (strategy.panel && !is_packed && !is_short_of_memory(*this))
    add([&](Strategy& s) { s = in_place(); });
  const bool tries_panels = !strategy.panel && may_pack();
  if (tries_panels && shape.row_bytes() <= 2 * kLine) add([&](Strategy& s) { s = packed(); });
  add([](Strategy& s) { s.prefetch = !s.prefetch; });
  add([](Strategy& s) { s.stream = !s.stream; });
  if (strategy.panel) {
    add([&](Strategy& s) {
      s.threads = shape.threads;
      s.panel_each = !s.panel_each;
      s.panel = s.panel_each ? std::min(line, share) : 2 * line;
    });
    add([&](Strategy& s) { s.panel = 2 * panel; });
    add([&](Strategy& s) { s.panel = std::max(panel / 2, std::min(line, s.panel)); });
  } else if (shape.row_bytes() >= kLine) {
    add([](Strategy& s) {
      s.layout = s.layout == Layout::kLocal ? Layout::kPlain : Layout::kLocal;
    });
    if (tries_panels && shape.row_bytes() > 2 * kLine && shape.products > 1)
      add([&](Strategy& s) { s = packed(); });
  }
  if (wave_depth({strategy.layout, strategy.threads, strategy.panel}, 3) > 1)
    add([](Strategy& s) { s.waves = !s.waves; });
  if (!strategy.panel_each) {
    add([&](Strategy& s) { s.threads = std::min(2 * s.threads, shape.threads); });
    if (shape.row_bytes() * pattern.rows <= cache_sizes().own * strategy.threads)
      add([](Strategy& s) { s.threads = std::max(1, s.threads / 2); });
  }
  return variants;
}

bool Choices::is_possible(const Strategy& strategy) const {
  if (strategy.layout == Layout::kLocal)
    return can_reorder(pattern) && shape.only_products && shape.planning == Planning::kOrder &&
           shape.row_bytes() >= kLine;
  if (strategy.panel == 0) return !is_packed && !strategy.panel_each;
  const Offset bytes = strategy.panel * shape.element_bytes;
  if (!strategy.panel_each) return bytes <= kWidestPanel;
  // The last round of panels must leave few threads idle.
  const Offset panels = ceil_div(shape.width, strategy.panel);
  return strategy.threads > 1 && !has_halo && bytes >= kLine / 4 && bytes <= kWidestPanel &&
         4 * panels >= 3 * round_up(panels, strategy.threads) &&
         has_room(strategy.panel * strategy.threads);
}

bool Choices::can_stream(const Strategy& strategy) const {
  return strategy.threads > 1 && strategy.panel > 0 && !strategy.panel_each && !has_halo &&
         row_bytes(strategy) <= kNarrowRowBytes &&
         row_bytes(strategy) * pattern.rows <= 2 * cache_sizes().own &&
         !is_local(traversal(strategy.layout));
}

bool Choices::has_room(Offset columns) const {
  return columns <= shape.width ||
         3 * columns * shape.element_bytes * pattern.rows <= kFreeWorkSpace;
}

// Panels are widened to whole vectors, unless that would take too much work space.
Offset Choices::stride(const Strategy& strategy, Offset columns) const {
  const Offset line = kLine / shape.element_bytes;
  const Offset padded =
      columns > line ? round_up(columns, line) : std::bit_ceil<std::uint64_t>(columns);
  return strategy.panel && has_room(padded) ? padded : columns;
}

int Choices::wave_depth(const Strategy& strategy, int buffers) const {
  const Traversal& rows = traversal(strategy.layout);
  if (!strategy.waves || shape.products < 2 || !is_local(rows)) return 1;
  const double entry_bytes = 4 + (shape.values != Values::kNone) * shape.element_bytes;
  const double per_row = std::max(3, buffers) * row_bytes(strategy) + 4 +
                         entry_bytes * pattern.entries() / pattern.rows;
  if (per_row * pattern.rows < cache_sizes().own) return 1;
  const double reaches = cache_sizes().shared / (strategy.threads * rows.mean_reach * per_row);
  return static_cast<int>(std::clamp<double>(reaches - 1, 1, kDeepestWave));
}

}  // namespace specgcn
