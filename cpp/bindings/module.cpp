#include <pthread.h>
#include "bindings/arrays.hpp"

#include "runtime/cgroup.hpp"
#include "runtime/isa.hpp"
#include "runtime/machine.hpp"

namespace specgcn {
namespace {

unsigned long main_thread = 0;

// Python runs signal handlers on its main thread alone, so no other needs to take the GIL.
void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace
}  // namespace specgcn

PYBIND11_MODULE(_core, module) {
  using namespace specgcn;
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  // In a child, the thread that forked is the main one.
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  set_interrupt_check(check_signals);

  module.attr("version") = SPECGCN_VERSION;
  module.attr("compiler") = SPECGCN_COMPILER;
  module.attr("openmp") = has_openmp();
  module.def("available_isas", available_isas);
  module.def("current_isa", current_isa);
  module.def("select_isa", select_isa);
  module.def("available_threads", available_threads);
  module.def("available_memory", available_memory);
  module.def("cgroup_limits", [](const std::string& root) {
    const CgroupLimits limits = cgroup_limits(root);
    return std::pair(limits.cores, limits.bytes);
  });
  module.def("same_bytes",
             [](const Contiguous<std::uint8_t>& a, const Contiguous<std::uint8_t>& b, int threads) {
               std::atomic<bool> same{a.size() == b.size()};
               const std::uint8_t *first = a.data(), *second = b.data();
               const Offset count = same ? a.size() : 0;
               ReleasedGil released;
               parallel_shares(
                   count, 65536, threads_for(count / 32.0, threads), [&](Offset begin, Offset end) {
                     if (same && !std::equal(first + begin, first + end, second + begin))
                       same = false;
                   });
               return same.load();
             });
  bind_sparse(module);
  bind_spectral(module);
  bind_dense_layers(module);
  bind_graph_layers(module);
}
