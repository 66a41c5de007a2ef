// bcryptprimitives.dll, which Hypothesis needs and Wine 8 lacks.
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL ProcessPrng(BYTE* data, SIZE_T size) { return RtlGenRandom(data, size); }
