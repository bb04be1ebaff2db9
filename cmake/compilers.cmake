# Languages, warnings and sanitizers. Sets SINOFLOW_HAVE_CUDA.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(c_options -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes
              -Wmissing-prototypes -Wno-missing-field-initializers -Wformat=2 -Wvla)
# GCC 12.2 for ARM drops elements from a pair of reductions, such as two maxima, where it finishes
# the loop with narrower vectors.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 13
   AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND c_options --param=vect-epilogues-nomask=0)
endif()
if(SINOFLOW_WERROR)
  list(APPEND c_options -Werror)
endif()
if(SINOFLOW_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  list(APPEND c_options ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_options}>")

set(SINOFLOW_HAVE_CUDA OFF)
if(SINOFLOW_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cufft)
    set(SINOFLOW_HAVE_CUDA ON)
  elseif(SINOFLOW_CUDA STREQUAL "AUTO")
    message(STATUS "No nvcc 12 or later with cuFFT: building the CPU backend alone")
  else()
    message(FATAL_ERROR "SINOFLOW_CUDA is ON, but there is no nvcc 12 or later with cuFFT")
  endif()
endif()

if(SINOFLOW_HAVE_CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT EXISTS /etc/nv_tegra_release)
    # Orin and H100. The driver compiles the third for any other GPU from Ampere on.
    set(default_gpus 87-real 90-real 80-virtual)
  elseif(CUDAToolkit_VERSION_MAJOR LESS 13)
    set(default_gpus 87-real) # a Jetson builds slowly, and only for itself
  else()
    set(default_gpus 87-real 110-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${default_gpus}" CACHE STRING "CUDA architectures")
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  set(cuda_options -lineinfo -Xcompiler=-Wall,-Wextra)
  if(SINOFLOW_WERROR)
    list(APPEND cuda_options --Werror=all-warnings -Xcompiler=-Werror)
  endif()
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
endif()
