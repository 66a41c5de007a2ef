// Cholesky's factorisation on the weights, supernode by supernode. Each gathers what the earlier
// ones add to its weights ("left-looking"), and then eliminates its own columns.
#pragma once

#include "solvers/factor.hpp"
#include "sparse/ordering.hpp"

namespace specgcn {

// Eliminates one branch, or the trunk.
class SupernodalElimination {
 public:
  struct Shared {
    const Method& method;
    const Structure& at;
    double* values;
    Array<double> ground;  // by row, and for the copies of the trunk's
    // Each supernode waits in a list at the first of its rows to which it has not yet added.
    Array<Index> waiting, next, done;
  };

  SupernodalElimination(Shared& shared, const Array<Index>& rows)
      : method_(shared.method),
        system_(*method_.system),
        at_(shared.at),
        rows_(rows),
        values_(shared.values),
        ground_(shared.ground),
        waiting_(shared.waiting),
        next_(shared.next),
        done_(shared.done),
        place_(system_.free_nodes) {}

  void run(const Runs& runs) {
    for (auto [begin, end] : runs) {
      for (Index number = begin; number < end; ++number) {
        const Block target = block(number);
        load(target);
        for (Index column = target.first; column < target.first + target.columns; ++column)
          drain(column, [&](Index source) { gather(target, block(source), done_[source]); });
        eliminate(target);
        wait(number);
      }
    }
  }

  // Calls visit(source) on all that wait at a row, and queues each of them again.
  template <class Visit>
  void drain(Offset row, Visit visit) {
    for (Index source = waiting_[row]; source >= 0;) {
      const Index following = next_[source];
      visit(source);
      wait(source);
      source = following;
    }
  }

 private:
  // From this many multiplications on, an update repays the set-up of a dense product.
  static constexpr Offset kDenseWork = 192;

  struct Block {
    Index first, columns, later;
    const Index* rows;
    double* values;

    Offset stride() const { return columns + Offset{later}; }
    double* column(Offset k) const { return values + k * stride(); }
  };

  Block block(Index number) const {
    const Offset start = at_.row_starts[number];
    return {at_.firsts[number], at_.firsts[number + 1] - at_.firsts[number],
            static_cast<Index>(at_.row_starts[number + 1] - start), at_.rows.data() + start,
            values_ + at_.value_starts[number]};
  }

  void wait(Index number) {
    const Offset at = at_.row_starts[number] + done_[number];
    if (at < at_.row_starts[number + 1]) next_[number] = std::exchange(waiting_[rows_[at]], number);
  }

  void load(const Block& target) {
    const Csr& csr = system_.pattern();
    for (Index k = 0; k < target.columns; ++k) place_[target.first + k] = k;
    for (Index j = 0; j < target.later; ++j) place_[target.rows[j]] = target.columns + j;
    for (Index k = 0, column = target.first; k < target.columns; ++k, ++column) {
      look_ahead(csr, method_.order, column, system_.free_nodes);
      const Index node = method_.order[column];
      for (Offset at = csr.indptr[node]; at < csr.indptr[node + 1]; ++at)
        if (const Index row = method_.position[csr.indices[at]];
            row > column && row < system_.free_nodes)
          target.column(k)[place_[row]] = system_.weight(at);
    }
  }

  // Adds F[i, k] pivot[k] F[j, k] to the weight of (i, j), for each row i of the source that is a
  // column of the target, and each row j after it.
  void gather(const Block& target, const Block& source, Index& done) {
    const Index* rows = source.rows + done;
    const Offset count = source.later - done, skipped = source.columns + done;
    Offset inside = 1;
    while (inside < count && rows[inside] < target.first + target.columns) ++inside;
    done += static_cast<Index>(inside);
    const auto weight = [&](Offset k, Offset i) {
      return source.column(k)[skipped + i] / source.column(k)[k];
    };
    if (source.columns * inside * count < kDenseWork || source.columns == 1) {
      for (Offset k = 0; k < source.columns; ++k) {
        const double* shares = source.column(k) + skipped;
        for (Offset i = 0; i < inside && i + 1 < count; ++i) {
          double* into = target.column(rows[i] - target.first);
          const double factor = weight(k, i);
          for (Offset j = i + 1; j < count; ++j) into[place_[rows[j]]] += factor * shares[j];
        }
      }
      return;
    }
    poll_interrupt();
    const Offset padded = round_up(count, kPanelLanes);
    if (std::ssize(zeros_) < padded) zeros_.resize(2 * padded, 0), places_.resize(2 * padded);
    if (std::ssize(product_) < inside * padded) product_ = Array<double>(2 * inside * padded);
    weights_.resize(inside * source.columns);
    for (Offset k = 0; k < source.columns; ++k)
      for (Offset i = 0; i < inside; ++i) weights_[k * inside + i] = weight(k, i);
    kernels<double>().dense_product({weights_.data(), 1, inside, source.values + skipped,
                                     source.stride(), zeros_.data(), 0, product_.data(), padded,
                                     inside, source.columns, count});
    for (Offset j = 0; j < count; ++j) places_[j] = place_[rows[j]];
    for (Offset i = 0; i < inside; ++i) {
      double* into = target.column(rows[i] - target.first);
      for (Offset j = i + 1; j < count; ++j) into[places_[j]] += product_[i * padded + j];
    }
  }

  // Turns each column from weights into shares of its pivot.
  void eliminate(const Block& own) {
    const Index* rows = rows_.data() + (own.rows - at_.rows.data());
    terms_.resize(own.columns), weights_.resize(own.columns);
    for (Index k = 0; k < own.columns; ++k) {
      double* column = own.column(k);
      for (Index i = 0; i <= k && k > 0; ++i) {
        terms_[i] = own.column(i);
        weights_[i] = i < k ? own.column(i)[k] / own.column(i)[i] : 1;
      }
      if (k > 0)
        kernels<double>().combine(column, terms_.data(), weights_.data(), k + 1, k + 1,
                                  own.stride());
      const double ground = ground_[own.first + k];
      const double pivot = std::reduce(column + k + 1, column + own.stride(), ground);
      if (!(pivot > 0)) throw Indefinite();
      const double inverse = column[k] = 1 / pivot;
      for (Offset j = k + 1; j < own.stride(); ++j) column[j] *= inverse;
      for (Offset j = k + 1; j < own.columns; ++j) ground_[own.first + j] += column[j] * ground;
      for (Offset j = 0; j < own.later; ++j) ground_[rows[j]] += column[own.columns + j] * ground;
    }
  }

  const Method& method_;
  const System& system_;
  const Structure& at_;
  const Array<Index>& rows_;  // at_.rows, but a branch has its own copies of the trunk's
  double* const values_;
  Array<double>& ground_;
  Array<Index>&waiting_, &next_, &done_;
  Array<double> weights_, product_, zeros_;
  Array<Index> place_, places_;  // of a row in the target's columns
  std::vector<const double*> terms_;
};

class ExactElimination final : public FactoredMethod {
 public:
  ExactElimination(std::shared_ptr<const System> given, std::shared_ptr<const Structure> structure,
                   int threads)
      : FactoredMethod(std::move(given)) {
    structure_ = std::move(structure);
    adopt_order(structure_->order, threads);
    const Index count = system->free_nodes;
    chunks_ = plain_traversal({count, count, Array<Offset>(count + Offset{1}, 0), {}}, threads);
    traversal = &chunks_;
    spare_rows = structure_->copies();
    eliminate(threads);
    measure_amplification(threads);
    never_subtracts = system->dominant;
  }

  bool correct(Panels& work, const Goal&) const override {
    substitute(work.r, work);
    return true;
  }

 private:
  void eliminate(int threads) {
    const Structure& at = *structure_;
    // A dense product reads a little beyond its block, and must find numbers there.
    values_ = Array<double>(at.value_starts.back() + kPanelLanes);
    parallel_shares(
        std::ssize(values_), 1 << 18, threads_for(values_.size(), threads),
        [&](Offset begin, Offset end) { std::fill_n(&values_[begin], end - begin, 0); });
    const Offset rows = std::ssize(order) + spare_rows;
    SupernodalElimination::Shared shared{*this,
                                         at,
                                         values_.data(),
                                         Array<double>(rows, 0),
                                         Array<Index>(rows, -1),
                                         Array<Index>(at.supernodes()),
                                         Array<Index>(at.supernodes(), 0)};
    parallel_rows(std::ssize(order), 0, threads,
                  [&](Offset row) { shared.ground[row] = system->ground[order[row]]; });
    at.each_branch(threads, [&](Offset number) {
      SupernodalElimination(shared, at.rows_or_copies).run(at.branches[number]);
    });
    SupernodalElimination trunk(shared, at.rows);
    at.each_copy([&](Offset row, Offset copy) {
      shared.ground[row] += shared.ground[copy];
      trunk.drain(copy, [](Index) {});
    });
    trunk.run(at.trunk);
  }
};

}  // namespace specgcn
