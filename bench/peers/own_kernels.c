// MKL keeps its AVX2 and AVX-512 kernels for processors that pass its test for Intel's. Loaded
// first, this library passes the test, and MKL then chooses by the instructions that it finds.

// The tests in the MKL that is built into torch.
int mkl_serv_intel_cpu(void) { return 1; }
int mkl_serv_intel_cpu_true(void) { return 1; }

// The test in the mkl wheel.
int (*mkl_serv_get_cpu_true(void))(void) { return mkl_serv_intel_cpu_true; }
