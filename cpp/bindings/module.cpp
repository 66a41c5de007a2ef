#include "bindings/tensors.hpp"
#include "runtime/cgroup.hpp"
#include "runtime/contention.hpp"
#include "runtime/machine.hpp"
#include "runtime/system.hpp"
#include "runtime/threads.hpp"
#include "simd/scans.hpp"

namespace specgcn {
namespace {

unsigned long main_thread = 0;

// Python runs signal handlers on its main thread alone, so no other needs to take the GIL.
void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

std::pair<Offset, Offset> limits_under(const std::string& root) {
  const CgroupLimits limits = cgroup_limits(root);
  return {limits.cores, limits.bytes};
}

bool are_same(const Tensor<std::uint8_t>& a, const Tensor<std::uint8_t>& b, int threads) {
  return same_bytes(span_of(a), span_of(b), threads);
}

bool is_finite(const py::array& array) {
  return with_reals(array, [](auto values) {
    // A short array takes less time than handing over the GIL.
    std::optional<py::gil_scoped_release> released;
    if (values.size() > 4096) released.emplace();
    return all_finite(values, kDefaultThreads);
  });
}

}  // namespace
}  // namespace specgcn

PYBIND11_MODULE(_core, module) {
  using namespace specgcn;
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  // In a child, the thread that forked is the main one.
  call_after_fork([] { main_thread = PyThread_get_thread_ident(); });
  set_interrupt_check(check_signals);

  module.attr("version") = SPECGCN_VERSION;
  module.attr("compiler") = SPECGCN_COMPILER;
  module.attr("openmp") = has_openmp();
  module.def("available_isas", available_isas);
  module.def("current_isa", current_isa);
  module.def("select_isa", select_isa, "name"_a);
  module.def("choose_threads", [](int count) { chosen_threads = count; }, "count"_a);
  module.def("chosen_threads", [] { return chosen_threads.load(); });
  module.def("available_threads", [] { return available_threads(0); });
  module.def("uncontended_threads", uncontended_threads);
  module.def("available_memory", available_memory);
  module.def("recycle_blocks", recycle_blocks, "on"_a);
  module.def("cgroup_limits", limits_under, "root"_a);
  module.def("same_bytes", are_same, "a"_a, "b"_a, "threads"_a = 0, Released());
  module.def("all_finite", is_finite, "values"_a);
  bind_sparse(module);
  bind_graph(module);
  bind_spectral(module);
  bind_solvers(module);
  bind_dense_layers(module);
  bind_graph_layers(module);
  bind_norms(module);
}
