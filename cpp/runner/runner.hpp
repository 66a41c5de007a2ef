// Runs tables on this machine's cores. It owns ordering, panels and threads.
#pragma once

#include "runner/halo.hpp"
#include "runner/strategy.hpp"
#include "sparse/operator.hpp"
#include "spectral/table.hpp"

namespace specgcn {

// `inputs` is (table.inputs, columns of M, width) and `outputs` is (table.outputs, rows of M,
// width), both contiguous. A rectangular M takes only a table of one product and nothing else,
// unless a `halo` supplies the signal for its extra columns.
template <class T>
void run_table(const Operator& op, const Table& table, const T* inputs, T* outputs, Offset width,
               int threads, Halo* halo);

// The two halves of run_table, between which a strategy is chosen. run_by returns the seconds that
// it took, without those spent on making a traversal.
Choices choices_for(const Operator& op, const Table& table, Offset width, Offset element_bytes,
                    int threads, bool has_halo);
template <class T>
double run_by(const Strategy& strategy, const Choices& choices, const Operator& op,
              const Table& table, const T* inputs, T* outputs, Halo* halo);

}  // namespace specgcn
