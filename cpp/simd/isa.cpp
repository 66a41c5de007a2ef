#include "simd/isa.hpp"

#include <atomic>
#include <stdexcept>

#ifdef SPECGCN_X86_LEVELS
#include <cpuid.h>
#endif

namespace specgcn {

extern const Kernels kernels_baseline, kernels_v3, kernels_v4;

namespace {

struct Isa {
  std::string name;
  const Kernels* kernels;
};

#ifdef SPECGCN_X86_LEVELS
constexpr bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The x86-64 level that the processor has and the system saves the registers of: 4, 3 or else 1.
// __builtin_cpu_supports would do, but its library answers no to everything in a build by Zig.
int x86_level() {
  constexpr unsigned kYmmState = 0x06, kZmmState = 0xe6;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return 1;
  unsigned saved;
  asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!has_all(saved, kYmmState) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
      !has_all(b, bit_AVX2 | bit_BMI | bit_BMI2))
    return 1;
  const unsigned avx512 = bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ | bit_AVX512CD;
  return has_all(saved, kZmmState) && has_all(b, avx512) ? 4 : 3;
}
#endif

std::vector<Isa> detect() {
  std::vector<Isa> found{{"baseline", &kernels_baseline}};
#ifdef SPECGCN_X86_LEVELS
  if (x86_level() >= 3) found.push_back({"x86-64-v3", &kernels_v3});
  if (x86_level() >= 4) found.push_back({"x86-64-v4", &kernels_v4});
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
