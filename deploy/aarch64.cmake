# The toolchain of deploy/cross, which fetches all that this names.

get_filename_component(cross ${CMAKE_CURRENT_LIST_DIR}/../build/cross ABSOLUTE)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${cross}/sysroot)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CUDA_HOST_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/cross run)

set(CUDAToolkit_ROOT ${cross}/tools)
set(CUDAToolkit_TARGET_DIR ${cross}/tools/targets/aarch64-linux)
# CMake leaves the sysroot out when it links CUDA, and takes CUDA's libraries to be on the path.
add_link_options(--sysroot=${CMAKE_SYSROOT} LINKER:-rpath-link,${CUDAToolkit_TARGET_DIR}/lib)

# None of this machine's libraries may be found.
set(CMAKE_FIND_ROOT_PATH ${CUDAToolkit_TARGET_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR}
    ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

# The kernels are optimised as in a release, and the rest barely, to save time.
set(is_kernels "$<IN_LIST:$<TARGET_PROPERTY:NAME>,sinoflow-kernels$<SEMICOLON>sinoflow-baselines>")
add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:C>,$<NOT:${is_kernels}>>:-Og>")
