// Dense products on our own threads, in pieces that depend on the shapes alone.
//
// Training alternates dense and sparse products. BLAS's idle threads would spin against ours, at up
// to ten times the cost of the work, and its thread count belongs to the whole process.
#pragma once

#include "runtime/parallel.hpp"
#include "simd/isa.hpp"

namespace specgcn {

// Multiplications that are as much work as one entry of a sparse product.
constexpr double kProductsPerEntry = 32;
// A piece of rows or columns: longer ones repack the other factor less, shorter ones stay in cache.
constexpr Offset kPiece = 512, kShortestPiece = 32;
// A long inner axis is cut into at most this many pieces, each of which needs its own result.
constexpr Offset kMostPartialSums = 16;
// A block of B stays in the second-level cache. A transposed A touches a line for each inner index,
// and the first-level cache holds fewer of those.
constexpr Offset kBlockColumns = 256, kBlockInner = 256, kBlockInnerTransposed = 64;
// With this few rows of A, B is read only once, so copying it does not pay.
constexpr Offset kFewRows = 8;

// A stack of matrices. Strides count elements.
template <class T>
struct Strided {
  const T* data;
  Offset batch_stride, row_stride, column_stride;

  // The part that starts at this place.
  Strided from(Offset batch, Offset row, Offset column) const {
    return {data + batch * batch_stride + row * row_stride + column * column_stride, batch_stride,
            row_stride, column_stride};
  }
};

template <class T>
struct Matmul {
  Strided<T> a, b;
  Offset batches, rows, inner, columns;
  bool summed;        // the products of the batches are added up, or else stacked
  const T* bias;      // one for each column, or null
  bool adds = false;  // to what the output holds, in place of a bias
};

struct Range {
  Offset first, count;
};

// Copies a block of B into rows of `stride` elements, unless the kernel can read it where it lies.
template <class T>
void place_right_factor(DenseBlock<T>& block, const Strided<T>& b, Offset stride, Array<T>& copy) {
  const bool is_compact = b.row_stride == stride || block.rows <= kFewRows;
  if (b.column_stride == 1 && block.columns == stride && is_compact) {
    block.b = b.data;
    block.b_stride = b.row_stride;
    return;
  }
  if (std::ssize(copy) < block.inner * stride) copy = Array<T>(block.inner * stride, T{0});
  block.b = copy.data();
  block.b_stride = stride;
  if (b.column_stride == 1)
    return kernels<T>().move(
        {b.data, nullptr, b.row_stride, copy.data(), nullptr, stride, nullptr, block.columns}, 0,
        block.inner);
  for (Offset k = 0; k < block.inner; ++k)
    for (Offset j = 0; j < block.columns; ++j)
      copy[k * stride + j] = b.data[k * b.row_stride + j * b.column_stride];
}

// Up to kBlockColumns columns of a piece. If they end within a cache line, they are summed in
// padded rows, and then moved to `out`.
template <class T>
void run_columns(const Matmul<T>& product, Range batches, Range rows, Range inner, Range columns,
                 T* out) {
  const auto &a = product.a, &b = product.b;
  const Offset stride = round_up(columns.count, kCacheLine / sizeof(T));
  out += rows.first * product.columns + columns.first;
  Array<T> padded(stride == columns.count ? 0 : rows.count * stride), copy;
  T start[kBlockColumns];
  std::fill_n(start, stride, T{0});
  if (product.bias && inner.first == 0)
    std::copy_n(product.bias + columns.first, columns.count, start);

  DenseBlock<T> block{};
  block.a_row_stride = a.row_stride;
  block.a_column_stride = a.column_stride;
  block.start = start;
  block.out = padded.empty() ? out : padded.data();
  block.out_stride = padded.empty() ? product.columns : stride;
  block.rows = rows.count;
  block.columns = columns.count;
  if (product.adds && inner.first == 0) {
    if (!padded.empty()) {
      std::ranges::fill(padded, T{0});
      kernels<T>().move(
          {out, nullptr, product.columns, padded.data(), nullptr, stride, nullptr, columns.count},
          0, rows.count);
    }
    block.start = block.out;
    block.start_stride = block.out_stride;
  }
  if (inner.count == 0 || batches.count == 0) kernels<T>().dense_product(block);
  const Offset depth = a.column_stride == 1 ? kBlockInner : kBlockInnerTransposed;
  for (Offset batch = batches.first; batch < batches.first + batches.count; ++batch) {
    for (Offset k = inner.first, end = k + inner.count; k < end; k += depth) {
      block.a = a.from(batch, rows.first, k).data;
      block.inner = std::min(depth, end - k);
      place_right_factor(block, b.from(batch, k, columns.first), stride, copy);
      kernels<T>().dense_product(block);
      block.start = block.out;
      block.start_stride = block.out_stride;
    }
  }
  if (!padded.empty())
    kernels<T>().move(
        {padded.data(), nullptr, stride, out, nullptr, product.columns, nullptr, columns.count}, 0,
        rows.count);
}

template <class T>
void run_piece(const Matmul<T>& product, Range batches, Range rows, Range inner, Range columns,
               T* out) {
  for (Offset j = columns.first, end = j + columns.count; j < end; j += kBlockColumns)
    run_columns(product, batches, rows, inner, {j, std::min(kBlockColumns, end - j)}, out);
}

template <class T>
void multiply(const Matmul<T>& product, T* out, int threads) {
  const Offset size = product.rows * product.columns,
               stacked = product.summed ? 1 : product.batches;
  if (size == 0 || stacked == 0) return;
  // Thin products are bound by memory, not by their multiplications.
  const double work = static_cast<double>(product.batches) * (product.rows + 4) *
                      (product.inner + 4) * (product.columns + 4) / kProductsPerEntry;

  Range whole[] = {{0, product.rows}, {0, product.inner}, {0, product.columns}};
  const int axis = product.inner > 8 * std::max(product.rows, product.columns) ? 1
                   : product.rows >= product.columns                           ? 0
                                                                               : 2;
  const Offset length = whole[axis].count;
  Offset pieces = ceil_div(length, kPiece);
  if (axis == 1) pieces = std::min(pieces, ceil_div(kMostPartialSums, stacked));
  if (stacked == 1) pieces = round_up(pieces, 2);
  if (!repays_threads(work) && (axis == 1 || pieces <= 2)) pieces = 1;
  const Offset piece = round_up(ceil_div(length, pieces), kShortestPiece);
  pieces = ceil_div(length, piece);

  Array<T> partial(axis == 1 ? (pieces - 1) * stacked * size : 0);
  parallel_shares(pieces * stacked, 1, threads_for(work, threads), [&](Offset task, Offset) {
    const Offset number = task / stacked, batch = task % stacked;
    Range ranges[] = {whole[0], whole[1], whole[2]};
    ranges[axis] = {number * piece, std::min(piece, length - number * piece)};
    T* target = axis == 1 && number > 0 ? &partial[(number - 1) * stacked * size] : out;
    run_piece(product, product.summed ? Range{0, product.batches} : Range{batch, 1}, ranges[0],
              ranges[1], ranges[2], target + batch * size);
  });
  for (Offset at = 0; at < std::ssize(partial); at += stacked * size) {
    const T *terms[] = {out, &partial[at]}, ones[] = {1, 1};
    kernels<T>().combine(out, terms, ones, 2, 0, stacked * size);
  }
}

}  // namespace specgcn
