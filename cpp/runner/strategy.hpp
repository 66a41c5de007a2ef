// How a call is cut up for the cache and the threads.
#pragma once

#include "runner/program.hpp"
#include "sparse/operator.hpp"

namespace specgcn {

// The size of a call.
struct Workload {
  Offset rows, entries;
  Offset width, element_bytes;
  int products, signals;  // signals: the inputs and outputs

  // One product, in products of one column.
  double product_cost() const;
};

// Whether to copy the signals into panels, which lets them be reordered, scaled and aligned. This
// is the one choice that can change rounding, so it depends on nothing but the call.
bool worth_packing(const Workload& work);

struct Strategy {
  int threads;
  Offset panel;             // columns that go through all steps together
  bool padded = false;      // panels are widened to whole vectors
  bool panel_each = false;  // each thread takes its own panels, or else all share each panel's rows
  int depth = 1;            // stages to a wave
  bool prefetch = false;    // the row step fetches the rows that it is about to gather
  bool stream = false;      // each thread reads all of x in order before it gathers from it

  Offset stride(Offset columns, Offset element_bytes) const;
};

Strategy choose_strategy(const Workload& work, const Traversal& traversal, const Program& program,
                         bool packed, bool has_values, int requested_threads);

}  // namespace specgcn
