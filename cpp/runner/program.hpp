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

template <class Visit>
void for_each_read(const Step& step, Visit visit) {
  if (step.has_product()) visit(step.x);
  for (const Term& term : step.terms) visit(term.slot);
}

struct Lifetime {
  int last_read = -1, last_write = -1;

  bool ends_by(int step) const { return last_read <= step && last_write <= step; }
};

inline std::vector<Lifetime> lifetimes(const Table& table) {
  std::vector<Lifetime> lives(table.slots());
  for (int i = 0; i < std::ssize(table.steps); ++i) {
    for_each_read(table.steps[i], [&](Slot slot) { lives[slot].last_read = i; });
    lives[table.steps[i].out].last_write = i;
  }
  return lives;
}

inline bool is_copy(const Table& table, const Step& step, const std::vector<Lifetime>& lives) {
  return !step.has_product() && step.terms.size() == 1 && step.terms[0].factor == 1 &&
         table.is_input(step.terms[0].slot) && lives[step.out].last_read < 0;
}

// With `packed`, every slot lives in a buffer, and buffers are reused as slots die. Without, inputs
// and outputs stay in the caller's arrays.
inline Program arrange(const Table& table, bool packed) {
  Program program;
  program.buffer_of.assign(table.slots(), -1);
  program.actions.reserve(table.steps.size() + table.slots());
  program.stages.reserve(table.steps.size() + 2);
  const std::vector<Lifetime> lives = lifetimes(table);
  std::vector<int> spare;
  int gathered = -1;  // the buffer that other chunks may still be reading in this stage

  const auto append = [&](Action action, bool opens_stage) {
    if (opens_stage || program.actions.empty()) {
      program.stages.push_back(static_cast<int>(program.actions.size()));
      gathered = -1;
    }
    program.actions.push_back(action);
  };
  // Gives a slot a buffer if it needs one, and says whether writing it must wait for a new stage.
  const auto claim = [&](Slot slot) {
    int& buffer = program.buffer_of[slot];
    if (buffer < 0 && (packed || slot >= table.work_slot(0))) {
      if (spare.empty()) spare.push_back(program.buffers++);
      buffer = spare.back();
      spare.pop_back();
    }
    return buffer >= 0 && buffer == gathered;
  };

  for (int i = 0; i < std::ssize(table.steps); ++i) {
    const Step& step = table.steps[i];
    if (is_copy(table, step, lives)) {
      append({Action::kCopy, i}, false);
      continue;
    }
    const auto release = [&](Slot slot) {
      const int buffer = program.buffer_of[slot];
      if (buffer >= 0 && lives[slot].ends_by(i)) spare.push_back(buffer);
    };
    for_each_read(step, [&](Slot slot) {
      if (packed && program.buffer_of[slot] < 0) append({Action::kLoad, slot}, claim(slot));
    });
    // The result may take the place of a term that dies here, but never that of x.
    for (const Term& term : step.terms)
      if (term.slot != step.out) release(term.slot);
    const bool must_wait = claim(step.out);
    append({Action::kStep, i}, must_wait || step.has_product());
    if (step.has_product()) {
      gathered = program.buffer_of[step.x];
      release(step.x);
    }
    if (packed && table.is_output(step.out) && lives[step.out].last_write == i)
      append({Action::kStore, step.out}, false);
    release(step.out);
  }
  program.stages.push_back(static_cast<int>(program.actions.size()));
  return program;
}

}  // namespace specgcn
