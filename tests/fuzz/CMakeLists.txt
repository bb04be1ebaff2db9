file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
set(helpers fuzz.c readers.c)

# An ordinary build only compiles them, so that they are linted and cannot fall behind.
if(NOT SINOFLOW_FUZZ)
  add_library(fuzz-targets OBJECT ${helpers} ${targets})
  target_link_libraries(fuzz-targets PRIVATE sinoflow-elements)
  return()
endif()

set(root ${PROJECT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS ${root}/elements/formats/*.c ${root}/elements/job/*.c
                                    ${root}/elements/net/*.c)
# No parser needs the writers, the planners, or any kernel but these.
list(FILTER sources EXCLUDE REGEX
  "/(canvas|picture_.*|simulated_.*|volume.*|plan.*|fit_ct|.*tracker|draws|job|obey|orders)\\.c$")
set(kernels device/error.c ct/correct.c ct/geometry.c ct/trajectory.c pulsar/barycentre.c)
list(TRANSFORM kernels PREPEND ${root}/kernels/)

# With no coverage tables to hold them, the functions that call a backend are dropped at the link.
add_library(kernel-parts STATIC ${kernels})
target_include_directories(kernel-parts PUBLIC ${root}/kernels)
target_link_libraries(kernel-parts PUBLIC PkgConfig::ERFA m -Wl,--gc-sections)
target_compile_options(kernel-parts PRIVATE -ffunction-sections)

add_library(parsers STATIC ${helpers} ${sources})
target_include_directories(parsers PUBLIC ${root}/elements)
target_link_libraries(parsers PUBLIC element-libraries kernel-parts)
target_compile_options(parsers PUBLIC -fsanitize=fuzzer-no-link)
target_link_options(parsers PUBLIC -fsanitize=fuzzer)

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
endforeach()
