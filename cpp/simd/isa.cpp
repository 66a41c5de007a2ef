#include "simd/isa.hpp"

#include <atomic>
#include <stdexcept>

namespace specgcn {

extern const Kernels kernels_baseline, kernels_v3, kernels_v4;

namespace {

struct Isa {
  std::string name;
  const Kernels* kernels;
};

std::vector<Isa> detect() {
  std::vector<Isa> found{{"baseline", &kernels_baseline}};
#ifdef SPECGCN_X86_LEVELS
  __builtin_cpu_init();
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return found;
  found.push_back({"x86-64-v3", &kernels_v3});
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512cd"))
    found.push_back({"x86-64-v4", &kernels_v4});
#endif
  return found;
}

// Never destroyed: a daemon thread may still be in a kernel while the process exits.
const std::vector<Isa>& isas = *new std::vector<Isa>(detect());
std::atomic<const Isa*> current{&isas.back()};

}  // namespace

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const Isa& isa : isas) names.push_back(isa.name);
  return names;
}

std::string current_isa() { return current.load()->name; }

const Kernels& current_kernels() { return *current.load()->kernels; }

void select_isa(const std::string& name) {
  std::string choices;
  for (const Isa& isa : isas) {
    if (isa.name == name || isa.name == "x86-64-" + name) return current.store(&isa);
    choices += (choices.empty() ? "" : ", ") + isa.name;
  }
  throw std::invalid_argument("this machine has no instruction set '" + name +
                              "'; set SPECGCN_ISA to one of " + choices);
}

}  // namespace specgcn
