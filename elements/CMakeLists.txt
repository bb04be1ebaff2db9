find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/gst/plugin.c$")
file(GLOB page CONFIGURE_DEPENDS monitor/page/*)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
add_custom_command(OUTPUT page.c DEPENDS ${page} ${embed} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/monitor/page -DOUTPUT=page.c -P ${embed})
add_library(sinoflow-elements SHARED ${sources} ${CMAKE_CURRENT_BINARY_DIR}/page.c)
target_include_directories(sinoflow-elements PUBLIC .)
target_link_libraries(sinoflow-elements PUBLIC sinoflow-kernels element-libraries
                                        PRIVATE OpenMP::OpenMP_C)

add_library(gstsinoflow MODULE gst/plugin.c)
target_link_libraries(gstsinoflow PRIVATE sinoflow-elements)
set_target_properties(gstsinoflow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gstreamer-1.0)
