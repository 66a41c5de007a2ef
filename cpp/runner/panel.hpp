// Carries out the actions of a program on some columns of the signals, one chunk of rows at a time.
#pragma once

#include "runner/halo.hpp"
#include "runner/program.hpp"
#include "simd/isa.hpp"
#include "sparse/operator.hpp"

namespace specgcn {

// How far a prefetch runs ahead, in bytes of gathered rows: enough to cover a trip to memory.
constexpr Offset kLookaheadBytes = 8192;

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
  bool prefetch, stream;
  Offset stored;  // entries, with the padding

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

  // Padded slices point to one extra row of each buffer, which must hold zeros.
  void clear_padding_rows() const {
    for (int buffer = 0; buffer < call_.program.buffers; ++buffer)
      std::fill_n(buffers_ + buffer * buffer_size_ + call_.columns * stride_, stride_, T{0});
  }

 private:
  T* signal(Slot slot) const {
    const int buffer = call_.program.buffer_of[slot];
    return buffer < 0 ? call_.in_caller(slot) : buffers_ + buffer * buffer_size_;
  }

  const Index* order() const { return data_or_null(call_.form.traversal->order); }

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
    if (call_.prefetch) {
      rows.lookahead = std::max<Offset>(kLookaheadBytes / (stride_ * sizeof(T)), kSliceRows);
      rows.prefetch_end = call_.stored - kSliceRows * (rows.lookahead + 1);
    }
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

}  // namespace specgcn
