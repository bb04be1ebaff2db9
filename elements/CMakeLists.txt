find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/gst/plugin.c$")
add_library(sinoflow-elements SHARED ${sources})
target_include_directories(sinoflow-elements PUBLIC .)
target_link_libraries(sinoflow-elements PUBLIC sinoflow-kernels element-libraries
                                        PRIVATE OpenMP::OpenMP_C)

add_library(gstsinoflow MODULE gst/plugin.c)
target_link_libraries(gstsinoflow PRIVATE sinoflow-elements)
set_target_properties(gstsinoflow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gstreamer-1.0)
