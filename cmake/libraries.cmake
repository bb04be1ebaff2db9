# The libraries that both the product and the fuzz targets link.

find_package(PkgConfig REQUIRED)
pkg_check_modules(ERFA REQUIRED IMPORTED_TARGET erfa)
pkg_check_modules(ELEMENT_LIBS REQUIRED IMPORTED_TARGET
  "gstreamer-1.0>=1.20" gstreamer-base-1.0 gstreamer-video-1.0 gio-2.0 json-glib-1.0
  cairo cfitsio hdf5 libpng libtiff-4 libzmq libcbor liblz4 libmicrohttpd sqlite3)

add_library(element-libraries INTERFACE)
target_link_libraries(element-libraries INTERFACE PkgConfig::ELEMENT_LIBS)
target_compile_definitions(element-libraries INTERFACE
  SINO_VERSION="${PROJECT_VERSION}"
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72)
