cmake_minimum_required(VERSION 3.20)
project(specgcn VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

option(SPECGCN_WERROR "Treat compiler warnings as errors" OFF)
# On macOS and Windows a second OpenMP runtime beside torch's can abort the process.
set(openmp_is_safe ON)
if(APPLE OR WIN32)
  set(openmp_is_safe OFF)
endif()
option(SPECGCN_OPENMP "Use OpenMP if the compiler has it, and not our own threads" ${openmp_is_safe})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move wide instructions into code that every processor runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(MSVC)
  message(FATAL_ERROR "specgcn needs GCC's vector types, which MSVC lacks: see docs/platforms.md")
endif()

include_directories(cpp)
# Fused multiply-adds would round differently from one loop and instruction set to the next.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(APPLE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # With modules on, macOS's math.h includes part of float.h, and LLVM 22 then skips the rest.
  add_compile_options(-fno-cxx-modules)
endif()
if(SPECGCN_WERROR)
  add_compile_options(-Werror)
endif()

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "cpp/(simd/kernels|runtime/threads_[a-z]+).cpp$")
pybind11_add_module(_core ${sources})
target_compile_definitions(_core PRIVATE
  SPECGCN_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
  SPECGCN_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# The kernels spell out their own vectors, so the compiler is told to add none.
function(add_kernels name)
  add_library(${name} OBJECT cpp/simd/kernels.cpp)
  target_compile_definitions(${name} PRIVATE SPECGCN_KERNELS=${name})
  target_compile_options(${name} PRIVATE -fno-tree-vectorize -fno-tree-slp-vectorize ${ARGN})
  target_link_libraries(_core PRIVATE ${name})
endfunction()

add_kernels(kernels_baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" SPECGCN_X86_64)
if(SPECGCN_X86_64)
  if(ZIG)
    set(level x86_64_v)
  else()
    set(level x86-64-v)
  endif()
  add_kernels(kernels_v3 -march=${level}3 -mprfchw)
  add_kernels(kernels_v4 -march=${level}4 -mprfchw -mprefer-vector-width=512)
  target_compile_definitions(_core PRIVATE SPECGCN_X86_LEVELS)
endif()

# Only these two files know of OpenMP. One of them is empty in each build.
add_library(threads OBJECT cpp/runtime/threads_openmp.cpp cpp/runtime/threads_pool.cpp)
find_package(Threads REQUIRED)
target_link_libraries(threads PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(_core PRIVATE threads)
if(SPECGCN_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(threads PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

install(TARGETS _core DESTINATION specgcn)
