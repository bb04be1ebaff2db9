# What `cmake --install` and `cpack` put where. The prefix may be chosen as late as either of those.

include(GNUInstallDirs)
set(libraries sinoflow-kernels sinoflow-elements sinoflow-baselines)
set(shared_folder ${CMAKE_INSTALL_DATADIR}/sinoflow)

file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${libraries} PROPERTIES SOVERSION 0 INSTALL_RPATH "$ORIGIN")
set_target_properties(gstsinoflow PROPERTIES INSTALL_RPATH "$ORIGIN/..")
set_target_properties(sinoflow PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for CUDA's
install(TARGETS sinoflow sinoflow-kernels)
install(TARGETS sinoflow-elements sinoflow-baselines LIBRARY NAMELINK_SKIP)
install(TARGETS gstsinoflow LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0)

# The public headers are sinoflow.h and all that it includes.
set(pending sinoflow.h)
set(headers "")
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST headers)
    list(APPEND headers ${header})
    get_filename_component(folder ${header} DIRECTORY)
    install(FILES kernels/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sinoflow/${folder})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${header})
    file(STRINGS kernels/${header} includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]*)\".*" "\\1")
    list(APPEND pending ${includes})
  endif()
endwhile()

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(deploy/sinoflow.pc.in sinoflow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sinoflow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT CMAKE_CROSSCOMPILING) # the page is made from the program's own help
  add_custom_command(OUTPUT sinoflow.1 DEPENDS sinoflow deploy/sinoflow.1.in cmake/manual.cmake
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:sinoflow> -DVERSION=${PROJECT_VERSION}
            -DTEMPLATE=${PROJECT_SOURCE_DIR}/deploy/sinoflow.1.in
            -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake VERBATIM)
  add_custom_target(manual ALL DEPENDS sinoflow.1)
  install(FILES ${PROJECT_BINARY_DIR}/sinoflow.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(FILES deploy/completion.bash RENAME sinoflow
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY config/ DESTINATION ${shared_folder}/config)
install(FILES deploy/shards.sbatch DESTINATION ${shared_folder})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES deploy/systemd/sysusers.conf RENAME sinoflow.conf DESTINATION lib/sysusers.d)

configure_file(cmake/install_system.cmake.in install_system.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install_system.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "sinoflow maintainers" CACHE STRING "The package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "streaming pulsar search and CT reconstruction")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Finds binary pulsars in a radio telescope's stream, or reconstructs a CT\ndetector's, and publishes the results over ZeroMQ.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "fonts-dejavu-core, gstreamer1.0-plugins-base")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gstreamer1.0-tools, gstreamer1.0-plugins-good")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/postinst
                                       ${PROJECT_SOURCE_DIR}/deploy/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
