// Real arrays for the layers, which take whatever a user hands them.
#pragma once

#include "bindings/arrays.hpp"

namespace specgcn {

// Converts, and copies, only where it has to.
template <class T>
using Tensor = py::array_t<T, py::array::c_style | py::array::forcecast |
                                  int{py::detail::npy_api::NPY_ARRAY_ALIGNED_}>;

// Calls visit(float{}) for a float32 `signal`, and else visit(double{}), for Tensor to convert to.
template <class Visit>
auto with_real_type(const py::array& signal, Visit visit) {
  if (signal.dtype().char_() == 'f') return visit(float{});
  if (std::string_view("fiub").find(signal.dtype().kind()) == std::string_view::npos)
    throw py::type_error("a layer takes real arrays");
  return visit(double{});
}

inline void require(bool condition,
                    const char* message = "the arrays' shapes do not fit together") {
  if (!condition) throw py::value_error(message);
}

inline std::vector<py::ssize_t> shape_of(const py::array& array) {
  return {array.shape(), array.shape() + array.ndim()};
}

template <class T>
std::span<const T> span_of(const Tensor<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// A new array, and where to write it once the GIL is gone.
template <class T>
struct Output {
  explicit Output(const std::vector<py::ssize_t>& shape)
      : Output(aligned_array(py::dtype::of<T>(), shape)) {}
  explicit Output(py::array existing)
      : array(existing), data(static_cast<T*>(array.mutable_data())) {}

  py::array array;
  T* data;
};

}  // namespace specgcn
