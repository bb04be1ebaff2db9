pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test-support STATIC support/check.c support/scans.c)
target_include_directories(test-support PUBLIC .)
target_link_libraries(test-support PUBLIC sinoflow-kernels PkgConfig::CMOCKA)
target_compile_options(test-support PUBLIC -Wno-unused-parameter) # CMocka's state

add_executable(publisher support/publisher.c)
set_target_properties(publisher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(publisher PRIVATE sinoflow-elements)

add_library(idle-kernels MODULE support/idle_kernels.c)
set_target_properties(idle-kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(idle-kernels PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_compile_options(idle-kernels PRIVATE -Wno-unused-parameter)

if(SINOFLOW_HAVE_CUDA AND TARGET CUDA::cupti)
  add_library(gpu-timeline MODULE support/gpu_timeline.c)
  set_target_properties(gpu-timeline PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(gpu-timeline PRIVATE CUDA::cupti)
  target_compile_options(gpu-timeline PRIVATE -Wno-unused-parameter)
endif()

# Each test_NAME.c is a program, and runs on both backends unless it has no kernel to run.
set(host_only barycentre catalogue detector filesink holes json ladder options picture_ct reorder
              symmetry text tracker unpack volume)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${tests})
  string(REGEX MATCH "^(.*)/test_(.*)\\.c$" matched ${source})
  set(folder ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_2})
  add_executable(test_${name} ${source})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE test-support)
  if(folder MATCHES "^elements")
    target_link_libraries(test_${name} PRIVATE sinoflow-elements)
  elseif(folder STREQUAL "kernels/baselines")
    target_link_libraries(test_${name} PRIVATE sinoflow-baselines)
  endif()
  foreach(backend cpu cuda)
    if(backend STREQUAL "cpu" OR NOT name IN_LIST host_only)
      add_test(NAME ${folder}/${name}.${backend} COMMAND test_${name} ${backend})
      set_tests_properties(${folder}/${name}.${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${backend})
    endif()
  endforeach()
endforeach()

add_subdirectory(fuzz)
