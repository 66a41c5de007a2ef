#include "runner/runner.hpp"

#include <stdexcept>

#include "runner/panel.hpp"
#include "runner/strategy.hpp"
#include "runner/sweep.hpp"
#include "simd/isa.hpp"

namespace specgcn {
namespace {

bool is_one_product(const Table& table) {
  if (table.steps.size() != 1) return false;
  const Step& step = table.steps[0];
  return step.has_product() && step.b == 0 && step.terms.empty();
}

// Elements from one buffer to the next. They start at different places in a page, since equal
// places would compete for the same cache sets and make loads wait for unrelated stores.
template <class T>
Offset buffer_size(Offset rows, Offset stride) {
  constexpr Offset kPage = 4096 / sizeof(T), kLine = kCacheLine / sizeof(T);
  const Offset size = (rows + 1) * stride;
  return size < kPage ? round_up(size, kLine) : round_up(size, kPage) + 21 * kLine;
}

}  // namespace

template <class T>
void run_table(const Operator& op, const Table& table, const T* inputs, T* outputs, Offset width,
               int threads, Halo* halo) {
  const Pattern& pattern = op.pattern();
  const bool square = halo ? pattern.rows <= pattern.columns : pattern.rows == pattern.columns;
  if (!square && !is_one_product(table)) throw std::invalid_argument("the matrix is not square");
  if (width % op.weights->parts() != 0) throw std::invalid_argument("the signal must be complex");
  if (pattern.rows == 0 || width == 0 || table.steps.empty()) {
    if (halo) halo->ready(width);
    return;
  }

  const Workload work{pattern.rows, pattern.entries(), width,
                      sizeof(T),    table.products(),  table.inputs + table.outputs};
  const bool packed = halo || (square && worth_packing(work));
  const Traversal& traversal =
      halo     ? pattern.plan(threads)
      : packed ? pattern.traversal_for(work.products * work.product_cost(), threads)
               : pattern.plain(threads);
  const Prepared<T>& form = op.prepared<T>(traversal, packed, threads);
  const Program program = arrange(table, packed);
  Strategy strategy =
      choose_strategy(work, traversal, program, packed, !form.values.empty(), threads);
  if (halo) strategy.panel_each = strategy.stream = false;

  const Offset ahead = strategy.prefetch ? traversal.stored(pattern) - kLookahead - kSliceRows : 0;
  const Offset rows = pattern.rows, columns = pattern.columns;
  const Call<T> call{table,   program, form, inputs, outputs,        rows,
                     columns, width,   halo, ahead,  strategy.stream};
  const Offset size =
      buffer_size<T>(square ? columns : rows, strategy.stride(strategy.panel, sizeof(T)));
  Array<T> buffers(size * program.buffers * (strategy.panel_each ? strategy.threads : 1));
  Sweep sweep(traversal, program.stage_count(), strategy.depth,
              halo || (strategy.threads > 1 && !strategy.panel_each));
  if (halo) strategy.panel = halo->ready(strategy.panel);
  const Offset panels = ceil_div(width, strategy.panel);

  parallel(strategy.threads, [&](Team& everyone) {
    // A crew works on one panel at a time.
    const int crews = strategy.panel_each ? everyone.size() : 1;
    const int crew_number = everyone.rank() % crews;
    Team crew = strategy.panel_each ? everyone.alone() : everyone;
    T* own = buffers.data() + crew_number * size * program.buffers;
    const Offset end = panels * (crew_number + 1) / crews;
    for (Offset number = panels * crew_number / crews; number < end; ++number) {
      const Offset first = number * strategy.panel, count = std::min(strategy.panel, width - first);
      Panel<T> panel(call, own, size, first, count, strategy.stride(count, sizeof(T)));
      if (traversal.planned()) {
        if (crew.rank() == 0) panel.clear_padding_rows();
        crew.barrier();
      }
      sweep.run(crew, number, panel);
    }
    if (strategy.panel_each) everyone.barrier();  // where the caller's thread can hear Ctrl-C
  });
}

template void run_table(const Operator&, const Table&, const float*, float*, Offset, int, Halo*);
template void run_table(const Operator&, const Table&, const double*, double*, Offset, int, Halo*);

}  // namespace specgcn
