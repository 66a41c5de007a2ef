#include "runner/runner.hpp"

#include <stdexcept>

#include "runner/strategy.hpp"
#include "runner/sweep.hpp"
#include "runtime/isa.hpp"

namespace specgcn {
namespace {

// What all threads of a call share.
template <class T>
struct Call {
  const Table& table;
  const Program& program;
  const Prepared<T>& form;
  const T* inputs;
  T* outputs;
  Offset rows, columns, width;
  Halo* halo;
  Offset prefetch_end;
  bool stream;

  T* in_caller(Slot slot) const {
    if (table.is_input(slot))
      return const_cast<T*>(inputs) + slot * (halo ? rows : columns) * width;
    return outputs + (slot - table.inputs) * rows * width;
  }
};

// One thread's view of the columns [first, first + count), held in buffers of `stride` columns.
template <class T>
class Panel {
 public:
  Panel(const Call<T>& call, T* buffers, Offset buffer_size, Offset first, Offset count,
        Offset stride)
      : call_(call),
        kernels_(kernels<T>()),
        buffers_(buffers),
        buffer_size_(buffer_size),
        first_(first),
        count_(count),
        stride_(stride) {}

  void operator()(int stage, const Chunk& chunk) {
    const Program& program = call_.program;
    stage_is_new_ = stage != std::exchange(stage_, stage);
    for (int i = program.stages[stage]; i < program.stages[stage + 1]; ++i) {
      const auto [kind, subject] = program.actions[i];
      if (kind == Action::kLoad)
        load(subject, chunk);
      else if (kind == Action::kStore)
        store(subject, chunk);
      else if (const Step& step = call_.table.steps[subject]; kind == Action::kCopy)
        copy(step, chunk);
      else if (step.has_product())
        multiply(step, chunk);
      else
        combine(step, chunk);
    }
  }

  bool has_halo() const { return call_.halo; }

  // Says whether the stage has a product, and so anything to exchange.
  bool start_exchange(int stage) const {
    const auto [kind, subject] = call_.program.actions[call_.program.stages[stage]];
    if (!call_.halo || kind != Action::kStep || !call_.table.steps[subject].has_product())
      return false;
    T* x = signal(call_.table.steps[subject].x);
    if (stride_ > count_) std::fill(x + call_.rows * stride_, x + call_.columns * stride_, T{0});
    call_.halo->start(x, stride_, count_);
    return true;
  }

  void finish_exchange() const { call_.halo->finish(); }

  // The row that a plan's padding points to.
  void clear_padding_rows() const {
    for (int buffer = 0; buffer < call_.program.buffers; ++buffer)
      std::fill_n(buffers_ + buffer * buffer_size_ + call_.columns * stride_, stride_, T{0});
  }

 private:
  T* signal(Slot slot) const {
    const int buffer = call_.program.buffer_of[slot];
    return buffer < 0 ? call_.in_caller(slot) : buffers_ + buffer * buffer_size_;
  }

  const Index* order() const { return data_or_null(call_.form.layout->order); }

  void load(Slot slot, const Chunk& chunk) const {
    T* to = signal(slot);
    // Stale bits in the spare columns could be subnormal, and slow down every step.
    if (stride_ > count_) std::fill(to + chunk.begin * stride_, to + chunk.end * stride_, T{0});
    kernels_.move({call_.in_caller(slot) + first_, order(), call_.width, to, nullptr, stride_,
                   data_or_null(call_.form.scale), count_},
                  chunk.begin, chunk.end);
  }

  void store(Slot slot, const Chunk& chunk) const {
    kernels_.move({signal(slot), nullptr, stride_, call_.in_caller(slot) + first_, order(),
                   call_.width, data_or_null(call_.form.unscale), count_},
                  chunk.begin, chunk.end);
  }

  void copy(const Step& step, const Chunk& chunk) const {
    kernels_.move({call_.in_caller(step.terms[0].slot) + first_, nullptr, call_.width,
                   call_.in_caller(step.out) + first_, nullptr, call_.width, nullptr, count_},
                  chunk.begin, chunk.end);
  }

  // Lines that another core has just written arrive much faster in order than one by one.
  void stream(const volatile T* x) const {
    for (Offset i = 0; i < call_.columns * stride_; i += kCacheLine / sizeof(T)) (void)x[i];
  }

  void multiply(const Step& step, const Chunk& chunk) const {
    RowStep<T> rows = call_.form.product(signal(step.out), step.a, signal(step.x), step.b, stride_);
    if (step.terms.size() > 0) {
      rows.c = static_cast<T>(step.terms[0].factor);
      rows.z = signal(step.terms[0].slot);
    }
    if (step.terms.size() > 1) {
      rows.d = static_cast<T>(step.terms[1].factor);
      rows.w = signal(step.terms[1].slot);
    }
    rows.prefetch_end = call_.prefetch_end;
    if (call_.stream && stage_is_new_) stream(rows.x);
    kernels_.step(rows, chunk);
  }

  void combine(const Step& step, const Chunk& chunk) {
    terms_.clear();
    factors_.clear();
    for (const Term& term : step.terms) {
      terms_.push_back(signal(term.slot));
      factors_.push_back(static_cast<T>(term.factor));
    }
    kernels_.combine(signal(step.out), terms_.data(), factors_.data(),
                     static_cast<int>(terms_.size()), chunk.begin * stride_, chunk.end * stride_);
  }

  const Call<T>& call_;
  const TypedKernels<T>& kernels_;
  T* buffers_;
  Offset buffer_size_, first_, count_, stride_;
  int stage_ = -1;
  bool stage_is_new_ = true;
  std::vector<const T*> terms_;
  std::vector<T> factors_;
};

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
  const Layout& layout = halo     ? pattern.plan(threads)
                         : packed ? pattern.layout_for(work.products * work.product_cost(), threads)
                                  : pattern.plain(threads);
  const Prepared<T>& form = op.prepared<T>(layout, packed, threads);
  const Program program = arrange(table, packed);
  Strategy strategy = choose_strategy(work, layout, program, packed, !form.values.empty(), threads);
  if (halo) strategy.panel_each = strategy.stream = false;

  const Call<T> call{table,
                     program,
                     form,
                     inputs,
                     outputs,
                     pattern.rows,
                     pattern.columns,
                     width,
                     halo,
                     strategy.prefetch ? layout.stored(pattern) - kLookahead - kSliceRows : 0,
                     strategy.stream};
  const Offset size = buffer_size<T>(square ? pattern.columns : pattern.rows,
                                     strategy.stride(strategy.panel, sizeof(T)));
  Array<T> buffers(size * program.buffers * (strategy.panel_each ? strategy.threads : 1));
  Sweep sweep(layout, program.stage_count(), strategy.depth,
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
      if (layout.planned()) {
        if (crew.rank() == 0) panel.clear_padding_rows();
        crew.barrier();
      }
      sweep.run(crew, number, panel);
    }
    if (strategy.panel_each) everyone.barrier();  // where the caller's thread can hear Ctrl-C
  });
}

template <class T>
bool all_finite(const T* values, Offset count, int threads) {
  constexpr Offset kBlock = 65536;
  std::atomic<bool> finite{true};
  parallel_blocks(count, kBlock, threads_for(count / 8.0, threads), [&](Offset begin, Offset end) {
    if (!kernels<T>().all_finite(values + begin, end - begin)) finite = false;
  });
  return finite;
}

template void run_table(const Operator&, const Table&, const float*, float*, Offset, int, Halo*);
template void run_table(const Operator&, const Table&, const double*, double*, Offset, int, Halo*);
template bool all_finite(const float*, Offset, int);
template bool all_finite(const double*, Offset, int);

}  // namespace specgcn
