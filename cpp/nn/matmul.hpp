// Dense products by SciPy's BLAS, cut into pieces for our own threads.
//
// When dense and sparse products alternate, two thread pools spin against each other. So training
// holds BLAS to one thread and calls it from ours. The pieces depend on the shapes alone.
#pragma once

#include "runtime/array.hpp"

namespace specgcn {

template <class T>
using Gemm = void (*)(const char*, const char*, const int*, const int*, const int*, const T*,
                      const T*, const int*, const T*, const int*, const T*, T*, const int*);

// A stack of matrices. Strides count elements, and the row or the column stride is 1.
template <class T>
struct Strided {
  const T* data;
  Offset batch_stride, row_stride, column_stride;
};

template <class T>
struct Matmul {
  Gemm<T> gemm;
  Strided<T> a, b;
  Offset batches, rows, inner, columns;
  bool summed;    // the products of the batches are added up, or else stacked
  const T* bias;  // one for each column, or null
};

template <class T>
void multiply(const Matmul<T>& product, T* out, int threads);

}  // namespace specgcn
