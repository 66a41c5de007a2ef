# Clang with MinGW's headers and libc++, as the ziglang package carries them. A build on Windows
# uses this, so that pip needs no compiler there. ZIG_TARGET in the environment cross-compiles.
set(target "$ENV{ZIG_TARGET}")
if(NOT target)
  # Zig would otherwise compile for the processor that it runs on.
  set(target x86_64-windows-gnu)
endif()
if(target MATCHES windows AND NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
elseif(target MATCHES macos AND NOT CMAKE_HOST_APPLE)
  set(CMAKE_SYSTEM_NAME Darwin)
  # Zig links no bundles, and the host's strip knows no Mach-O.
  set(CMAKE_MODULE_LINKER_FLAGS_INIT -shared)
  set(CMAKE_STRIP true CACHE FILEPATH "")
endif()

find_program(ZIG python-zig REQUIRED)
set(CMAKE_CXX_COMPILER "${ZIG}" c++ -target ${target})
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
