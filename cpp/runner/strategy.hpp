// The ways to cut a call up for the cache and the threads: a first guess, and what else to try.
#pragma once

#include <bit>

#include "runtime/machine.hpp"
#include "sparse/matrix.hpp"

namespace specgcn {

// What a strategy depends on. Calls of one shape on one pattern share their timings.
struct Shape {
  Offset width, element_bytes;
  Values values;
  int products, signals;  // signals: the inputs and outputs
  bool only_products;     // no step but a product reads what another wrote
  int threads;            // as many as the call has work for
  Planning planning;      // as much as the work on this pattern justifies

  Offset row_bytes() const { return width * element_bytes; }
  // The cost of one product, in products of one column.
  double product_cost() const { return 1 + static_cast<double>(row_bytes()) / 32; }
  bool operator==(const Shape&) const = default;
};

struct Strategy {
  Layout layout;
  int threads;
  Offset panel;             // columns that go through all steps together; 0 leaves signals in place
  bool panel_each = false;  // each thread takes its own panels, or else all share each panel's rows
  bool waves = true;        // several stages go over the rows together, if the pattern allows
  bool prefetch = false;    // rows of x are fetched before they are gathered
  bool stream = false;      // each thread reads all of a narrow x in order before it gathers

  bool operator==(const Strategy&) const = default;
};

// Whether moving the signals into panels is sure to pay, so that they can be scaled on the way.
// This is the one choice that changes rounding, so it depends on nothing but the call.
bool must_pack(const Csr& csr, const Shape& shape);

struct Choices {
  const Pattern& pattern;
  Shape shape;
  bool is_packed;  // panels are required (see must_pack), and not just an option
  bool has_halo;   // a Halo serves one panel at a time, so threads must share it

  Strategy guess() const;
  // Those that differ in one thing, the most promising first.
  std::vector<Strategy> variants_of(const Strategy& strategy) const;
  // Whether the call is too small for any choice to matter.
  bool is_trivial() const;

  // The columns that a panel of `columns` takes in its buffers.
  Offset stride(const Strategy& strategy, Offset columns) const;
  // The stages of a wave, if each keeps `buffers` signals alive.
  int wave_depth(const Strategy& strategy, int buffers) const;

 private:
  const Traversal& traversal(Layout layout) const {
    return pattern.traversal(layout, shape.threads);
  }
  bool may_pack() const;
  Strategy packed() const;
  Strategy in_place() const;
  bool is_possible(const Strategy& strategy) const;
  bool can_stream(const Strategy& strategy) const;
  Offset row_bytes(const Strategy& strategy) const {
    return (strategy.panel ? stride(strategy, strategy.panel) : shape.width) * shape.element_bytes;
  }
  bool has_room(Offset columns) const;
};

}  // namespace specgcn
