// What the kernels offer to the rest of the core: plain structs and a table of functions.
//
// The kernels are compiled once per instruction set. Nothing that they include may define a
// function with external linkage, or the linker could hand its AVX-512 copy to every caller.
#pragma once

#include <stdint.h>

namespace specgcn {

// Rows that a slice interleaves, and partial sums of a hub row.
inline constexpr int kSliceRows = 8;
// A longer row is a hub. Shorter rows are summed left to right, which is what lets slices hold
// them; a higher limit pads slices more and rounds worse, a lower one sends more rows the slow way.
inline constexpr int kLongestPlainRow = 128;

// Larger chunks pad their slices less and cost fewer calls; smaller ones keep neighbouring rows
// together and balance threads better.
inline constexpr int kMostChunkRows = 1024;
// Rows up to this size share cache lines, and gain less from a prefetch than it costs.
inline constexpr int kNarrowRowBytes = 16;

// Consecutive rows: [begin, sliced) stored one after another as in CSR, then [sliced, end) in
// slices, which interleave the entries of kSliceRows rows (sliced ELLPACK). Each plain row or slice
// is a group, and group g holds entries offsets[g] to offsets[g + 1].
struct Chunk {
  int32_t begin, sliced, end;
  int32_t first_group;
};

enum class Values { kNone, kReal, kComplex };

// The fused row step: out = a (r * (A x) + g * x) + b x + c z + d w.
//
// All signals have `width` columns and no gaps between rows. A complex number takes two columns.
// Null pointers drop their terms. `out` may be `z` or `w`, but not `x`.
template <class T>
struct RowStep {
  const int64_t* offsets;
  const int32_t* indices;
  const T* values;
  Values kind;
  // By group, or null: each row of this slice reads the columns just after those of the row before.
  const uint8_t* consecutive;
  // Then firsts[entry / kSliceRows] is indices[entry], in an eighth of the memory.
  const int32_t* firsts;
  // Where each row lies in r, g and the signals; null if in its own place. For a single signal they
  // must stay within the chunk.
  const int32_t* places;
  // Entries before `prefetch_end` fetch the row of x that is due `lookahead` entries later, so
  // `indices` must go on for kSliceRows * (lookahead + 1) more.
  int64_t prefetch_end, lookahead;
  const T *r, *g;
  T a, b, c, d;
  const T *x, *z, *w;
  T* out;
  int64_t width;
};

// to[to_rows[i]] = scale[i] * from[from_rows[i]] for i in [begin, end). Null means the identity,
// and at least one of the two lists of rows is null.
template <class T>
struct RowMove {
  const T* from;
  const int32_t* from_rows;
  int64_t from_stride;
  T* to;
  const int32_t* to_rows;
  int64_t to_stride;
  const T* scale;
  int64_t width;
};

// out = start + A B, for A of `rows` x `inner` and B of `inner` x `columns`. Strides count
// elements. The rows of B, `start` and `out` are padded to whole cache lines. `start` may be `out`.
template <class T>
struct DenseBlock {
  const T* a;
  int64_t a_row_stride, a_column_stride;
  const T* b;
  int64_t b_stride;
  const T* start;
  int64_t start_stride;
  T* out;
  int64_t out_stride;
  int64_t rows, inner, columns;
};

enum class Map { kIdentity, kRelu, kElu, kReluPullback, kEluPullback, kExp };

// out[i] = scale * kind(x[i]), or 0 where the random word for `key` and i is below `threshold`. A
// pullback takes the gradient as x and the forward pass's output as y. kExp needs x <= 0.
template <class T>
struct Pointwise {
  Map kind;
  const T *x, *y;
  T* out;
  T scale;
  uint32_t threshold;
  uint64_t key;
  const int32_t* ids;  // stand in for i, or null
};

// out = scale (x - mean) inverse + shift on rows of `width` columns, with a value of each for every
// column. If `mean` is null, each row has its own mean and inverse deviation instead.
template <class T>
struct NormPass {
  const T *x, *scale, *shift, *mean, *inverse;
  T* out;
  T least_variance;
  bool rectified;  // a ReLU follows
  int64_t width;
};

// A pass over a plain CSR pattern. `own` has a row for each of its rows, and x for each column.
template <class T>
struct EdgePass {
  const int64_t* offsets;
  const int32_t* indices;
  int64_t channels, heads;
  const T *values, *own, *x;
  T* out;
  T slope;           // of the leaky ReLU below 0
  bool heads_first;  // a signal's row is (heads, channels), and not (channels, heads)
};

// The solvers work on panels of 1, 2, 4 or this many float64 columns: at most a cache line a row.
inline constexpr int kPanelLanes = 8;

// A symmetric matrix as (I - F) diag(pivots) (I - F)^T, for a strictly lower triangular F.
//
// Supernode s is the columns from firsts[s] to firsts[s + 1], which have their entries in the same
// later rows: those from rows[row_starts[s]] on. From values[value_starts[s]] on, each column has a
// place for every column of the supernode, its own holding 1 / pivot, and then those entries.
struct Triangle {
  const int32_t *firsts, *rows;
  const int64_t *row_starts, *value_starts;
  const double* values;
  // Null, or 1 less the sum of each column of F. Supernodes must then be single columns.
  const double* leaks;
};

// out[i] = ground[i] x[i] + the sum of weights[i, j] (x[i] - x[j]).
struct Flows {
  const int64_t* offsets;
  const int32_t* indices;
  const double *weights, *ground, *x;
  double* out;
};

// Each works on rows or supernodes [begin, end) of a panel. `a`, `b` and `lanes` have kPanelLanes
// values, of which number i belongs to column i % width. Null weights, one for each row, are ones.
struct PanelKernels {
  // y = a x + b y.
  void (*blend)(double* y, const double* a, const double* x, const double* b, int width,
                int64_t begin, int64_t end);
  // The sums of weights x y, and the largest values of |weights x|.
  void (*sums)(double* lanes, const double* x, const double* y, const double* weights, int width,
               int64_t begin, int64_t end);
  void (*peaks)(double* lanes, const double* x, const double* weights, int width, int64_t begin,
                int64_t end);
  void (*flows)(const Flows&, int width, int64_t begin, int64_t end);
  void (*forward)(const Triangle&, double* x, int width, int64_t begin, int64_t end);
  void (*backward)(const Triangle&, double* x, int width, int64_t begin, int64_t end);
  // Turns rows (k, k + 1) by the k-th cosine and sine, for each k < count in turn. Here the width
  // is any multiple of kPanelLanes.
  void (*rotate)(double* rows, int64_t width, const double* turns, int64_t count);
};

// The points that search for their neighbours together: one for each bit of a word.
inline constexpr int kSeekers = 32;

// `coordinates` has a row of kSeekers values for each dimension, and `limits` one squared distance
// for each seeker. With their squared `norms`, distances come from inner products.
template <class T>
struct Seekers {
  const T *coordinates, *limits, *norms;
  int64_t dimensions;
};

template <class T>
struct TypedKernels {
  void (*step)(const RowStep<T>&, const Chunk&);
  void (*move)(const RowMove<T>&, int64_t begin, int64_t end);
  // out[i] = the sum over t of factors[t] * terms[t][i], for i in [begin, end).
  void (*combine)(T* out, const T* const* terms, const T* factors, int count, int64_t begin,
                  int64_t end);
  // The sum of weights[i] * x[i] * y[i]; null weights are ones.
  double (*dot)(const T* x, const T* y, const T* weights, int64_t count);
  bool (*all_finite)(const T* x, int64_t count);

  void (*dense_product)(const DenseBlock<T>&);
  void (*map)(const Pointwise<T>&, int64_t begin, int64_t end);
  // Sets a bit for each value that is not 0, and returns their count.
  int64_t (*mark_nonzeros)(const T* x, int64_t count, uint32_t* masks);
  // These four work on rows [begin, end). `sums` and `means` have two rows of the pass's width.
  void (*normalise)(NormPass<T>, int64_t begin, int64_t end);
  // Takes the gradient in `out` back to x, and adds those of scale and shift to `sums`. Where the
  // means are the columns', `centre_slopes` must finish it.
  void (*norm_slopes)(NormPass<T>, int64_t begin, int64_t end, T* sums);
  void (*centre_slopes)(NormPass<T>, int64_t begin, int64_t end, const T* means);
  // Adds x - mean and its square to `sums`.
  void (*column_moments)(NormPass<T>, int64_t begin, int64_t end, T* sums);
  // out[i] = the sum of values[i, j] x[j].
  void (*head_product)(EdgePass<T>, const Chunk&);
  // out[i, j] = own[i] . x[j].
  void (*sampled_product)(EdgePass<T>, const Chunk&);
  // out[i] = the largest x[j], and `records` its j. Or the largest values[i, j] x[j], and how many
  // entries reach it. Null values are ones.
  void (*neighbour_max)(EdgePass<T>, const Chunk&, bool counts_ties, int32_t* records);
  // On the transposed pattern, with the signal as `own` and its maxima as x: out[j] = the sum of
  // values[j, i] shares[i] over the maxima that j reaches. `to_values` may be null.
  void (*tied_max_pullback)(EdgePass<T>, const Chunk&, const T* shares, T* to_values);
  // out[i, j] = leaky_relu(own[i] + x[j]), less the largest of its row.
  void (*attention_scores)(EdgePass<T>, const Chunk&);
  // Divides each row of `out` by its sum.
  void (*normalise_rows)(EdgePass<T>, const Chunk&);
  // Takes the gradient in `out` back through the softmax, whose result is `values`, and the scores.
  void (*attention_pullback)(EdgePass<T>, const Chunk&, T* row_sums);

  // For each of `count` points, a row of squared distances from the seekers, and a bit for each
  // seeker whose limit it is under.
  void (*distances)(const Seekers<T>&, const T* points, const T* norms, int count, T* squares,
                    uint32_t* hits);
  // Whether the box between two corners is under any seeker's limit.
  bool (*box_is_near)(const Seekers<T>&, const T* low, const T* high);
  T (*squared_distance)(const T* x, const T* y, int64_t dimensions);
};

struct Kernels {
  TypedKernels<float> float32;
  TypedKernels<double> float64;
  PanelKernels panels;
};

}  // namespace specgcn
