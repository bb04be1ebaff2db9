cmake_minimum_required(VERSION 3.22)
project(sinoflow VERSION 0.1.0 LANGUAGES C)

set(SINOFLOW_CUDA AUTO CACHE STRING "Build the CUDA backend: AUTO, ON or OFF")
option(SINOFLOW_TESTS "Build the tests" OFF)
option(SINOFLOW_WERROR "Treat compiler warnings as errors" OFF)
option(SINOFLOW_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(SINOFLOW_FUZZ "Build the fuzz targets and nothing else, with clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # a build can be moved as a whole

include(cmake/compilers.cmake)
include(cmake/libraries.cmake)

if(SINOFLOW_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

add_subdirectory(kernels)
add_subdirectory(elements)
add_subdirectory(pipeline)
include(cmake/install.cmake)
if(SINOFLOW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
