#include "nn/matmul.hpp"

#include "runtime/isa.hpp"
#include "runtime/parallel.hpp"

namespace specgcn {
namespace {

// Multiplications that are as much work as one entry of a sparse product.
constexpr double kProductsPerEntry = 32;
// A piece of rows or columns: longer ones repack the other factor less, shorter ones stay in cache.
constexpr Offset kPiece = 512, kShortestPiece = 32;
// A long inner axis is cut into at most this many pieces, each of which needs its own result.
constexpr Offset kMostPartialSums = 16;

struct Range {
  Offset first, count;
};

// BLAS is column-major, so it is asked for out^T = b^T a^T.
template <class T>
void run_piece(const Matmul<T>& product, Range batches, Range rows, Range inner, Range columns,
               T* out) {
  out += rows.first * product.columns + columns.first;
  const bool biased = product.bias && inner.first == 0;
  for (Offset row = 0; row < rows.count && (biased || inner.count == 0); ++row)
    for (Offset j = 0; j < columns.count; ++j)
      out[row * product.columns + j] = biased ? product.bias[columns.first + j] : 0;
  if (inner.count == 0) return;

  const auto &a = product.a, &b = product.b;
  const auto leading = [](const Strided<T>& m) {
    return int(m.column_stride == 1 ? m.row_stride : m.column_stride);
  };
  const int m = columns.count, n = rows.count, k = inner.count;
  const int lda = leading(a), ldb = leading(b), ldc = product.columns;
  for (Offset batch = batches.first; batch < batches.first + batches.count; ++batch) {
    const T one = 1, kept = biased || batch > batches.first;
    product.gemm(
        b.column_stride == 1 ? "N" : "T", a.column_stride == 1 ? "N" : "T", &m, &n, &k, &one,
        b.data + batch * b.batch_stride + inner.first * b.row_stride +
            columns.first * b.column_stride,
        &ldb,
        a.data + batch * a.batch_stride + rows.first * a.row_stride + inner.first * a.column_stride,
        &lda, &kept, out, &ldc);
  }
}

}  // namespace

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
  if (threads_for(work, 2) == 1 && (axis == 1 || pieces <= 2)) pieces = 1;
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

template void multiply(const Matmul<float>&, float*, int);
template void multiply(const Matmul<double>&, double*, int);

}  // namespace specgcn
