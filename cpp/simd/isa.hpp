// Chooses among the builds of the kernels. The widest that the processor runs is the default.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "simd/kernels.hpp"

namespace specgcn {

std::vector<std::string> available_isas();
std::string current_isa();
void select_isa(const std::string& name);

const Kernels& current_kernels();

template <class T>
const TypedKernels<T>& kernels() {
  if constexpr (std::is_same_v<T, float>)
    return current_kernels().float32;
  else
    return current_kernels().float64;
}

}  // namespace specgcn
