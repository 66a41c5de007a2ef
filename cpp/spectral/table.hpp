// A polynomial in M, spelled out as steps. Whatever runs a table needs to know no polynomials.
#pragma once

#include <bit>
#include <vector>

#include "runtime/random.hpp"

namespace specgcn {

// Slots hold signals. They are numbered inputs first, then outputs, then work space.
using Slot = int;
inline constexpr Slot kNoSlot = -1;

struct Term {
  double factor = 0;
  Slot slot = kNoSlot;
};

// out = a M x + b x + the sum of the terms. With an x there are at most two terms, and `out` is not
// x. Without one there is at least one term. Inputs are never written.
struct Step {
  Slot out = kNoSlot;
  double a = 0, b = 0;
  Slot x = kNoSlot;
  std::vector<Term> terms;

  bool has_product() const { return x != kNoSlot; }
};

struct Table {
  int inputs = 1, outputs = 1, work = 0;
  std::vector<Step> steps;

  int slots() const { return inputs + outputs + work; }
  Slot output(int number) const { return inputs + number; }
  Slot work_slot(int number) const { return inputs + outputs + number; }
  bool is_input(Slot slot) const { return slot < inputs; }
  bool is_output(Slot slot) const { return slot >= inputs && slot < inputs + outputs; }

  int products() const {
    int count = 0;
    for (const Step& step : steps) count += step.has_product();
    return count;
  }
};

// The table that does with M what `table` does with factor M.
inline Table scaled(Table table, double factor) {
  for (Step& step : table.steps) step.a *= factor;
  return table;
}

// Equal for tables that do the same work. Two machines may differ in the last bits of a factor, so
// only its leading ones count.
inline std::uint64_t fingerprint(const Table& table) {
  std::uint64_t hash = table.slots();
  const auto add = [&](Slot slot, double factor) {
    hash = scramble(scramble(hash + slot) +
                    std::bit_cast<std::uint32_t>(static_cast<float>(factor + 1)) / 256);
  };
  for (const Step& step : table.steps) {
    add(step.out, step.a);
    add(step.x, step.b);
    for (const Term& term : step.terms) add(term.slot, term.factor);
  }
  return hash;
}

}  // namespace specgcn
