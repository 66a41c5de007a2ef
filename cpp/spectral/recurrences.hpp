// The polynomial recurrences, each as a table of steps. For a matrix M, the polynomials P_k are
//   Chebyshev's:  T_0 = I,  T_1 = S,  T_k = 2 S T_k-1 - T_k-2,  where S = scale M + shift I
//   or monomials: P_0 = I,  P_k = M P_k-1.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "spectral/table.hpp"

namespace specgcn {

// P_k = of_last(k) S P_k-1 + of_before_last() P_k-2, where P_-1 = 0.
struct Recurrence {
  double scale, shift;
  bool is_chebyshev;

  double of_last(int k) const { return is_chebyshev && k > 1 ? 2 : 1; }
  double of_before_last() const { return is_chebyshev ? -1 : 0; }

  // S maps [low, high] onto [-1, 1]. If the interval is one point, S = -I.
  static Recurrence chebyshev(double low, double high) {
    const double scale = high != low ? 2 / (high - low) : 0;
    return {scale, -1 - scale * low, true};
  }
  static Recurrence monomial() { return {1, 0, false}; }
};

inline constexpr Slot kSignal = 0;

// Terms that a bank collects before it adds them to its outputs. More cost work space and cache;
// fewer cost more passes over the outputs.
inline constexpr int kBankTerms = 4;

// Adds a term to a step, merging it with any other use of the same slot.
inline void add_term(Step& step, Term term) {
  if (term.slot == kNoSlot || term.factor == 0) return;
  const auto same = std::ranges::find(step.terms, term.slot, &Term::slot);
  if (term.slot == step.x)
    step.b += term.factor;
  else if (same != step.terms.end())
    same->factor += term.factor;
  else
    step.terms.push_back(term);
}

// One step of the recurrence, in either direction. For Chebyshev's, out = 2 S last - before_last.
inline Step advance(const Recurrence& recurrence, int k, Slot out, Term last, Term before_last) {
  const double factor = recurrence.of_last(k) * last.factor;
  const double a = factor * recurrence.scale, b = factor * recurrence.shift;  // 2 S = a M + b I
  Step step{.out = out, .a = a, .b = b, .x = last.slot, .terms = {}};
  add_term(step, {recurrence.of_before_last() * before_last.factor, before_last.slot});
  return step;
}

// Runs the recurrence upwards. P_k x goes to slot_for(k), and then done(k, slot) is called.
template <class SlotFor, class Done>
void ascend(Table& table, const Recurrence& recurrence, int degree, SlotFor slot_for, Done done) {
  Term last{1, kSignal}, before_last;
  done(0, kSignal);
  for (int k = 1; k <= degree; ++k) {
    const Slot out = slot_for(k);
    table.work = std::max(table.work, out + 1 - table.work_slot(0));
    table.steps.push_back(advance(recurrence, k, out, last, before_last));
    before_last = last;
    last = {1, out};
    done(k, out);
  }
}

// Output j is P_k x for k = degrees[j].
inline Table basis_table(const Recurrence& recurrence, std::span<const int> degrees) {
  Table table{.outputs = static_cast<int>(degrees.size()), .steps = {}};
  if (degrees.empty()) return table;
  std::vector<int> ascending(degrees.size());
  std::iota(ascending.begin(), ascending.end(), 0);
  std::ranges::sort(ascending, {}, [&](int output) { return std::pair(degrees[output], output); });
  auto next = ascending.begin();
  const auto wanted = [&](int k) { return next != ascending.end() && degrees[*next] == k; };
  ascend(
      table, recurrence, degrees[ascending.back()],
      [&](int k) { return wanted(k) ? table.output(*next++) : table.work_slot((k - 1) % 2); },
      [&](int k, Slot slot) {
        while (wanted(k))
          table.steps.push_back({.out = table.output(*next++), .terms = {{1, slot}}});
      });
  return table;
}

// One output, the sum over j and k of c[j, k] P_k x_j, where c is `coefficients` with `inputs`
// rows. This is Clenshaw's summation, or Horner's for monomials. With u_k = sum of c[j, k] x_j,
// downwards
//   b_k = 2 S b_k+1 - b_k+2 + u_k,  and last  b_0 = S b_1 - b_2 + u_0,
// which is the sum. Each b_k overwrites b_k+2, so two work slots serve any degree.
inline Table sum_table(const Recurrence& recurrence, std::span<const double> coefficients,
                       int inputs) {
  Table table{.inputs = inputs, .work = 0, .steps = {}};
  const int count = static_cast<int>(coefficients.size() / inputs);
  table.steps.reserve(count);
  const auto work_slot = [&](int number) {
    table.work = std::max(table.work, number + 1);
    return table.work_slot(number);
  };
  const auto terms_of = [&](int k) {
    std::vector<Term> terms;
    for (Slot j = 0; j < inputs; ++j)
      if (const double c = coefficients[std::size_t(j) * count + k]; c != 0)
        terms.push_back({c, j});
    return terms;
  };
  // u_k as one term, which takes a step and a work slot if it has several.
  const auto mixture = [&](int k, int spare) -> Term {
    if (inputs == 1) return {coefficients[k], kSignal};
    std::vector<Term> terms = terms_of(k);
    if (terms.size() < 2) return terms.empty() ? Term{0, kSignal} : terms[0];
    table.steps.push_back({.out = work_slot(spare), .terms = std::move(terms)});
    return {1, work_slot(spare)};
  };

  int degree = count - 1;
  while (degree > 0 && coefficients[degree] == 0 && terms_of(degree).empty()) --degree;
  Term last = mixture(degree, (degree + 1) % 2), before_last;
  if (degree == 0) table.steps.push_back({.out = table.output(0), .terms = {last}});
  for (int k = degree - 1; k >= 0; --k) {
    const Term added = mixture(k, 2);
    const Slot out = k == 0 ? table.output(0) : work_slot((k - 1) % 2);
    table.steps.push_back(advance(recurrence, k + 1, out, last, before_last));
    add_term(table.steps.back(), added);
    before_last = last;
    last = {1, out};
  }
  return table;
}

// Output j is the sum over k of c[j, k] P_k x, where c has `filters` rows. A bank runs the
// recurrence once, through a ring of work slots, and adds the ring to every output whenever it is
// full.
inline Table filter_table(const Recurrence& recurrence, std::span<const double> coefficients,
                          int filters) {
  if (filters == 1) return sum_table(recurrence, coefficients, 1);
  Table table{.outputs = filters, .steps = {}};
  if (filters == 0) return table;
  const int count = static_cast<int>(coefficients.size() / filters), degree = count - 1;
  // Keeping every term is best where that takes no more slots than the running sums would.
  const int ring = degree <= kBankTerms + filters ? degree : kBankTerms;
  std::vector<Slot> pending;
  ascend(
      table, recurrence, degree, [&](int k) { return table.work_slot((k - 1) % ring); },
      [&](int k, Slot slot) {
        pending.push_back(slot);
        if (k < degree && (k == 0 || k % ring != 0)) return;
        const int first = k + 1 - static_cast<int>(pending.size());
        for (int filter = 0; filter < filters; ++filter) {
          const double* c = &coefficients[std::size_t(filter) * count + first];
          Step sum{.out = table.output(filter), .terms = {}};
          if (first > 0) sum.terms.push_back({1, sum.out});
          for (Slot term : pending) sum.terms.push_back({*c++, term});
          table.steps.push_back(std::move(sum));
        }
        pending.clear();
      });
  return table;
}

}  // namespace specgcn
