# What .ci/run and .ci/release both start with: the root, a scratch folder and the real data.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ -d ../shared/data ]; then
  SPECGCN_DATA=$(cd ../shared/data && pwd)
  export SPECGCN_DATA
fi
export SKBUILD_CMAKE_DEFINE="SPECGCN_WERROR=ON"

# A C++ program that checks the core, so that an emulated processor needs no Python.
check_sources=(cpp/{runner,runtime,sparse}/*.cpp cpp/simd/isa.cpp
  tests/without_python.cpp)
check_flags=(-std=c++20 -O2 -Wall -Wextra -Werror -Wno-psabi -ffp-contract=off -I"$root/cpp")

new_environment() {
  python3 -m venv "$scratch/$1"
  # shellcheck source=/dev/null
  source "$scratch/$1/bin/activate"
}

# Most tests keep only one core busy, so two run at a time, and idle threads must not spin.
in_parallel() {
  PYTEST_ADDOPTS="--numprocesses=2" OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 "$@"
}

# Opens the files that earlier releases wrote, with the given Python, where they are at hand.
check_stored_files() {
  [ ! -f ../shared/stored/check.py ] || "$1" ../shared/stored/check.py
}
