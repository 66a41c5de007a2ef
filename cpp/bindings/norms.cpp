#include "nn/norms.hpp"

#include "bindings/tensors.hpp"

namespace specgcn {
namespace {

using Optional = std::optional<py::array>;

// The checked arguments of a norm, which its pullback takes too. `columns` stacks each column's
// mean and inverse deviation. Without it, each row has its own.
template <class T>
struct NormCall {
  NormCall(const py::array& signal, const py::array& scale, const py::array& shift,
           const Optional& columns, double least_variance, bool relu, Dropout dropout)
      : x(signal),
        factors(scale),
        offsets(shift),
        given(columns.value_or(scale)),
        out(shape_of(x)),
        norm{{}, factors.size() ? x.size() / factors.size() : 0, dropout, kDefaultThreads} {
    const Offset width = factors.size();
    require(x.ndim() > 0 && x.shape(x.ndim() - 1) == width && offsets.size() == width &&
            (!columns || given.size() == 2 * width));
    const T* mean = columns ? given.data() : nullptr;
    norm.pass = {x.data(), factors.data(),    offsets.data(), mean, mean ? mean + width : nullptr,
                 out.data, T(least_variance), relu,           width};
  }

  const Tensor<T> x, factors, offsets, given;
  const Output<T> out;
  Norm<T> norm;
};

py::array normalised(const py::array& x, const py::array& scale, const py::array& shift,
                     const Optional& columns, double least_variance, bool relu, double rate,
                     std::uint64_t seed, const Optional& skip) {
  return with_real_type(x, [&]<class T>(T) {
    const NormCall<T> call(x, scale, shift, columns, least_variance, relu, {rate, seed});
    const Tensor<T> added(skip.value_or(call.x));
    require(shape_of(added) == shape_of(call.x));
    without_gil([&] { call.norm.forward(skip ? added.data() : nullptr); });
    return call.out.array;
  });
}

// Returns the gradient of x, and those of scale and shift, stacked.
py::tuple norm_pullback(const py::array& x, const py::array& scale, const py::array& shift,
                        const Optional& columns, double least_variance, bool relu, double rate,
                        std::uint64_t seed, const py::array& to_output, bool of_batch) {
  return with_real_type(x, [&]<class T>(T) -> py::tuple {
    const NormCall<T> call(x, scale, shift, columns, least_variance, relu, {rate, seed});
    const Tensor<T> gradient(to_output);
    require(shape_of(gradient) == shape_of(call.x));
    const Output<T> to_weights({2, call.factors.size()});
    without_gil([&] { call.norm.pullback(gradient.data(), of_batch, to_weights.data); });
    return py::make_tuple(call.out.array, to_weights.array);
  });
}

// The mean and the variance of each column, stacked.
py::array moments(const py::array& signal) {
  return with_real_type(signal, [&]<class T>(T) {
    const Tensor<T> x(signal);
    require(x.ndim() == 2);
    Norm<T> norm{{}, x.shape(0), {}, kDefaultThreads};
    norm.pass.x = x.data();
    norm.pass.width = x.shape(1);
    const Output<T> out({2, x.shape(1)});
    without_gil([&] { norm.moments(out.data); });
    return out.array;
  });
}

}  // namespace

void bind_norms(py::module_& module) {
  module.def("norm", normalised, "x"_a, "scale"_a, "shift"_a, "columns"_a, "least_variance"_a,
             "relu"_a, "rate"_a, "seed"_a, "skip"_a);
  module.def("norm_pullback", norm_pullback, "x"_a, "scale"_a, "shift"_a, "columns"_a,
             "least_variance"_a, "relu"_a, "rate"_a, "seed"_a, "gradient"_a, "of_batch"_a);
  module.def("column_moments", moments, "x"_a);
}

}  // namespace specgcn
