// A Halo that a Python object implements.
#pragma once

#include "bindings/arrays.hpp"
#include "runner/halo.hpp"

namespace specgcn {

class PythonHalo final : public Halo {
 public:
  // `rows` counts the ghosts too.
  PythonHalo(py::handle halo, Offset rows) : halo_(halo), rows_(rows) {}

  Halo* or_null() { return halo_.is_none() ? nullptr : this; }

  Offset first_row() override {
    py::gil_scoped_acquire held;
    return halo_.attr("first_row").cast<Offset>();
  }
  Offset ready(Offset panel) override { return call<Offset>("ready", panel); }
  void combine(std::span<double> values, Offset summed) override {
    py::gil_scoped_acquire held;
    halo_.attr("combine")(py::array_t<double>(std::ssize(values), values.data(), halo_), summed);
  }
  void start(float* signal, Offset stride, Offset count) override { lend(signal, stride, count); }
  void start(double* signal, Offset stride, Offset count) override { lend(signal, stride, count); }
  void finish() override { call<void>("finish"); }

 private:
  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) {
    py::gil_scoped_acquire held;
    return halo_.attr(name)(arguments...).template cast<Result>();
  }

  template <class T>
  void lend(T* signal, Offset stride, Offset count) {
    py::gil_scoped_acquire held;
    const Offset size = sizeof(T);
    halo_.attr("start")(py::array_t<T>({rows_, count}, {stride * size, size}, signal, halo_));
  }

  py::handle halo_;
  Offset rows_;
};

}  // namespace specgcn
