pkg_check_modules(ELEMENT_LIBS REQUIRED IMPORTED_TARGET
  "gstreamer-1.0>=1.20" gstreamer-base-1.0 gstreamer-video-1.0 gio-2.0 json-glib-1.0
  cairo cfitsio hdf5 libpng libtiff-4 libzmq libcbor liblz4 sqlite3)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/gst/plugin.c$")
add_library(sinoflow-elements SHARED ${sources})
target_include_directories(sinoflow-elements PUBLIC .)
target_link_libraries(sinoflow-elements PUBLIC sinoflow-kernels PkgConfig::ELEMENT_LIBS)
target_compile_definitions(sinoflow-elements PUBLIC
  SINO_VERSION="${PROJECT_VERSION}"
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72)

add_library(gstsinoflow MODULE gst/plugin.c)
target_link_libraries(gstsinoflow PRIVATE sinoflow-elements)
set_target_properties(gstsinoflow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gstreamer-1.0)
