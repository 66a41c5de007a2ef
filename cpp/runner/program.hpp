// A table, arranged for the native runner: which buffer holds each slot, and where threads meet.
#pragma once

#include <vector>

#include "spectral/table.hpp"

namespace specgcn {

struct Action {
  enum Kind {
    kLoad,   // an input's columns go into their panel
    kStep,   // a step of the table
    kStore,  // a finished output leaves its panel
    kCopy,   // a step that copies an input to an output, exactly and without a panel
  } kind;
  int subject;  // the slot for kLoad and kStore, or else the step
};

struct Program {
  std::vector<Action> actions;
  // Stage s is actions[stages[s]] up to actions[stages[s + 1]]. Only its first action looks at
  // other rows, so a chunk can run a whole stage while its rows are in the cache.
  std::vector<int> stages;
  std::vector<int> buffer_of;  // by slot; -1 if it needs none
  int buffers = 0;

  int stage_count() const { return static_cast<int>(stages.size()) - 1; }
};

// With `packed`, every slot lives in a buffer, and buffers are reused as slots die. Without, inputs
// and outputs stay in the caller's arrays.
Program arrange(const Table& table, bool packed);

}  // namespace specgcn
