find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3f)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(sinoflow-kernels SHARED ${sources})
target_include_directories(sinoflow-kernels PUBLIC .)
target_link_libraries(sinoflow-kernels PUBLIC m PRIVATE OpenMP::OpenMP_C Threads::Threads
                                                        PkgConfig::FFTW PkgConfig::ERFA)
# Without these, loops with a square root or a comparison do not vectorise. NaNs keep their rules.
target_compile_options(sinoflow-kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fno-trapping-math;-ffp-contract=fast>")

if(SINOFLOW_HAVE_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS */*.cu)
  target_sources(sinoflow-kernels PRIVATE ${cuda_sources})
  target_compile_definitions(sinoflow-kernels PRIVATE SINO_HAVE_CUDA)
  target_link_libraries(sinoflow-kernels PRIVATE CUDA::cudart CUDA::cufft)
endif()
