file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(sinoflow ${sources})
target_link_libraries(sinoflow PRIVATE sinoflow-elements ${CMAKE_DL_LIBS})
add_dependencies(sinoflow gstsinoflow)
