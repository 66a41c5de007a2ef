// Dense products on our own threads, in pieces that depend on the shapes alone.
//
// Training alternates dense and sparse products. BLAS's idle threads would spin against ours, at up
// to ten times the cost of the work, and its thread count belongs to the whole process.
#pragma once

#include "runtime/array.hpp"

namespace specgcn {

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
  bool summed;    // the products of the batches are added up, or else stacked
  const T* bias;  // one for each column, or null
};

template <class T>
void multiply(const Matmul<T>& product, T* out, int threads);

}  // namespace specgcn
