// Between NumPy arrays and the core's spans.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "sparse/matrix.hpp"

namespace specgcn {

namespace py = pybind11;
using namespace py::literals;

inline constexpr int kDefaultThreads = 0;  // see available_threads

// Turns a run-time dtype into a template argument: calls visit(span of T) for the T among Types
// that the array holds.
template <class T, class... Types, class Visit>
auto with_elements(const py::array& array, Visit visit) {
  if (py::array_t<T, py::array::c_style>::check_(array) &&
      reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0)
    return visit(std::span(static_cast<const T*>(array.data()), std::size_t(array.size())));
  if constexpr (sizeof...(Types) > 0)
    return with_elements<Types...>(array, visit);
  else
    throw py::type_error("the core needs an aligned, contiguous array of a type that it knows");
}

template <class T>
std::span<const T> as_reals(std::span<const T> values) {
  return values;
}

template <class T>
std::span<const T> as_reals(std::span<const std::complex<T>> values) {
  return {reinterpret_cast<const T*>(values.data()), 2 * values.size()};
}

// Calls visit(span of float or double). A complex number counts as two.
template <class Visit>
auto with_reals(const py::array& array, Visit visit) {
  return with_elements<float, double, std::complex<float>, Complex>(
      array, [&](auto values) { return visit(as_reals(values)); });
}

// An uninitialised array that starts on a cache line, so that its rows straddle as few as they can.
inline py::array aligned_array(const py::dtype& dtype, const std::vector<py::ssize_t>& shape) {
  py::ssize_t bytes = dtype.itemsize();
  for (py::ssize_t length : shape)
    if (__builtin_mul_overflow(bytes, length, &bytes)) throw std::bad_alloc();
  if (bytes < 16384) return py::array(dtype, shape);
  if (recycling_blocks()) {
    void* block = allocate_aligned(bytes);
    return py::array(dtype, shape, block, py::capsule(block, free_aligned));
  }
  py::array_t<std::uint8_t> block(bytes + py::ssize_t{kCacheLine});
  const auto shift = -reinterpret_cast<std::uintptr_t>(block.data()) % kCacheLine;
  return py::array(dtype, shape, block.data() + shift, block);
}

using Released = py::call_guard<py::gil_scoped_release>;

template <class Function>
auto without_gil(Function function) {
  py::gil_scoped_release released;
  return function();
}

void bind_sparse(py::module_& module);
void bind_graph(py::module_& module);
void bind_spectral(py::module_& module);
void bind_solvers(py::module_& module);
void bind_dense_layers(py::module_& module);
void bind_graph_layers(py::module_& module);
void bind_norms(py::module_& module);

}  // namespace specgcn

// A function that returns an Array gives Python a NumPy array, which takes over its memory.
template <class T>
struct pybind11::detail::type_caster<specgcn::Array<T>> {
  static constexpr auto name = const_name("numpy.ndarray");

  static handle cast(specgcn::Array<T> values, return_value_policy, handle) {
    const auto* kept = new specgcn::Array<T>(std::move(values));
    const capsule owner(kept, [](void* array) { delete static_cast<specgcn::Array<T>*>(array); });
    return array_t<T>(std::ssize(*kept), kept->data(), owner).release();
  }
};
