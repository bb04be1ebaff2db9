file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)

# An ordinary build only compiles them, so that they are linted and cannot fall behind.
if(NOT SINOFLOW_FUZZ)
  add_library(fuzz-targets OBJECT fuzz.c ${targets})
  target_link_libraries(fuzz-targets PRIVATE sinoflow-elements)
  return()
endif()

set(root ${PROJECT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS ${root}/elements/formats/*.c ${root}/elements/job/*.c
                                    ${root}/elements/net/*.c)
# No parser needs the writers, the planners, or any kernel but these.
list(FILTER sources EXCLUDE REGEX
  "/(canvas|picture_.*|simulated_.*|volume.*|plan.*|fit_ct|.*tracker|defects|draws|job|orders)\\.c$")
foreach(kernel device/error ct/geometry ct/trajectory pulsar/barycentre)
  list(APPEND sources ${root}/kernels/${kernel}.c)
endforeach()

add_library(parsers STATIC fuzz.c ${sources})
target_include_directories(parsers PUBLIC ${root}/elements ${root}/kernels)
target_link_libraries(parsers PUBLIC element-libraries PkgConfig::ERFA m)
target_compile_options(parsers PUBLIC -fsanitize=fuzzer-no-link)
target_link_options(parsers PUBLIC -fsanitize=fuzzer)

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
endforeach()
