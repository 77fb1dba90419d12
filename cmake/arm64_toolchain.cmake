# conda-forge's cross compiler with Debian's arm64 packages, as scripts/test_arm64.sh installs them.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
cmake_path(SET arm64_directory NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.deps/arm64)
set(CMAKE_SYSROOT ${arm64_directory}/sysroot)
set(CMAKE_C_COMPILER ${arm64_directory}/toolchain/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${arm64_directory}/toolchain/bin/aarch64-conda-linux-gnu-g++)

# This compiler does not search Debian's multiarch directories.
set(library_directory ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_C_FLAGS_INIT "-B${library_directory} -idirafter ${CMAKE_SYSROOT}/usr/include/aarch64-linux-gnu")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${library_directory}:${CMAKE_SYSROOT}/lib/aarch64-linux-gnu)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${library_directory}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
