find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3f)

# A library of all the C and CUDA in some folders.
function(add_kernel_library name)
  add_library(${name} SHARED)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    if(SINOFLOW_HAVE_CUDA)
      file(GLOB cuda_sources CONFIGURE_DEPENDS ${folder}/*.cu)
    endif()
    target_sources(${name} PRIVATE ${sources} ${cuda_sources})
  endforeach()
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C)
  # Without these, loops with a square root or a comparison do not vectorise. NaNs keep their rules.
  target_compile_options(${name} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fno-trapping-math;-ffp-contract=fast>")
  if(SINOFLOW_HAVE_CUDA)
    target_compile_definitions(${name} PRIVATE SINO_HAVE_CUDA)
    target_link_libraries(${name} PRIVATE CUDA::cudart)
  endif()
endfunction()

add_kernel_library(sinoflow-kernels ct device pulsar reference sat simulate)
target_include_directories(sinoflow-kernels PUBLIC .)
target_link_libraries(sinoflow-kernels PUBLIC m PRIVATE Threads::Threads PkgConfig::FFTW
                                                        PkgConfig::ERFA)
if(SINOFLOW_HAVE_CUDA)
  target_link_libraries(sinoflow-kernels PRIVATE CUDA::cufft)
endif()

# The published methods. Only `sinoflow bench` and their tests link them.
add_kernel_library(sinoflow-baselines baselines)
target_link_libraries(sinoflow-baselines PUBLIC sinoflow-kernels)
