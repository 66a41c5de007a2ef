#include "runner/runner.hpp"

#include <stdexcept>

#include "runner/panel.hpp"
#include "runner/sweep.hpp"
#include "runner/tuner.hpp"
#include "runtime/contention.hpp"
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

bool has_only_products(const Table& table) {
  const std::vector<Lifetime> lives = lifetimes(table);
  return std::ranges::all_of(table.steps, [&](const Step& step) {
    return step.has_product() || is_copy(table, step, lives);
  });
}

template <class T>
void run_program(const Call<T>& call, const Choices& choices, Strategy strategy) {
  const Traversal& traversal = *call.form.traversal;
  const Program& program = call.program;
  Halo* const halo = call.halo;
  Offset columns = strategy.panel ? strategy.panel : call.width;
  const Offset size = buffer_size<T>(call.columns, choices.stride(strategy, columns));
  Array<T> buffers(size * program.buffers * (strategy.panel_each ? strategy.threads : 1));
  const int stages = program.stage_count();
  const Offset waves = ceil_div(stages, choices.wave_depth(strategy, program.buffers));
  Sweep sweep(traversal, stages, static_cast<int>(ceil_div(stages, waves)),
              halo || (strategy.threads > 1 && !strategy.panel_each));
  if (halo) columns = halo->ready(columns);

  std::atomic<Offset> untaken{0};
  parallel(strategy.threads, [&](Team& everyone) {
    // A crew works on one panel at a time.
    Team alone = everyone.alone();
    Team& crew = strategy.panel_each ? alone : everyone;
    T* own = buffers.data() + (strategy.panel_each ? everyone.rank() * size * program.buffers : 0);
    for (Offset pass = 0;; ++pass) {
      const Offset first = (strategy.panel_each ? untaken++ : pass) * columns;
      if (first >= call.width) break;
      const Offset count = std::min(columns, call.width - first);
      Panel<T> panel(call, own, size, first, count, choices.stride(strategy, count));
      if (traversal.renumbers()) {
        if (crew.rank() == 0) panel.clear_padding_rows();
        crew.barrier();
      }
      sweep.run(crew, pass, panel);
    }
    if (strategy.panel_each) everyone.barrier();  // where the caller's thread can hear Ctrl-C
  });
}

}  // namespace

Choices choices_for(const Operator& op, const Table& table, Offset width, Offset element_bytes,
                    int threads, bool has_halo) {
  const Pattern& pattern = op.pattern();
  Shape shape{width,
              element_bytes,
              op.weights->kind,
              table.products(),
              table.inputs + table.outputs,
              has_only_products(table),
              1,
              Planning::kOrder};
  const double work = std::max(1, shape.products) * shape.product_cost();
  shape.threads = threads_for(pattern.product_work() * work / 2, threads);
  if (!has_halo) shape.planning = pattern.planning_after(work);
  return {pattern, shape, has_halo || must_pack(pattern, shape), has_halo};
}

template <class T>
double run_by(const Strategy& strategy, const Choices& choices, const Operator& op,
              const Table& table, const T* inputs, T* outputs, Halo* halo) {
  const Pattern& pattern = op.pattern();
  const Traversal& traversal = pattern.traversal(strategy.layout, choices.shape.threads);
  const Program program = arrange(table, strategy.panel > 0);
  const Call<T> call{table,
                     program,
                     op.prepared<T>(traversal, choices.is_packed, choices.shape.threads),
                     inputs,
                     outputs,
                     pattern.rows,
                     pattern.columns,
                     choices.shape.width,
                     halo,
                     strategy.prefetch,
                     strategy.stream,
                     traversal.stored(pattern)};
  const auto start = Clock::now();
  run_program(call, choices, strategy);
  return std::chrono::duration<double>(Clock::now() - start).count();
}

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
  const Choices choices = choices_for(op, table, width, sizeof(T), threads, halo);
  Tuner* const tuner =
      halo || choices.is_trivial() ? nullptr : pattern.tuner.get(std::make_shared<Tuner>).get();
  const Strategy strategy = tuner ? tuner->choose(choices) : choices.guess();
  const double seconds = run_by(strategy, choices, op, table, inputs, outputs, halo);
  if (tuner) tuner->record(choices, strategy, seconds);
}

template double run_by(const Strategy&, const Choices&, const Operator&, const Table&, const float*,
                       float*, Halo*);
template void run_table(const Operator&, const Table&, const float*, float*, Offset, int, Halo*);
template void run_table(const Operator&, const Table&, const double*, double*, Offset, int, Halo*);

}  // namespace specgcn
