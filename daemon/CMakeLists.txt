pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)

add_subdirectory(compute)
add_subdirectory(net)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c settings/*.c)
list(REMOVE_ITEM sources main.c service.c)
add_library(rimlight_pipeline STATIC ${sources})
target_link_libraries(rimlight_pipeline
  PUBLIC rimlight_compute rimlight_net rimlight_files PRIVATE PkgConfig::inih)

add_executable(rimlightd main.c service.c)
target_link_libraries(rimlightd PRIVATE rimlight_pipeline PkgConfig::systemd)
install(TARGETS rimlightd)
