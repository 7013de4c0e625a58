pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

add_subdirectory(compute)
add_subdirectory(net)

add_library(rimlight_pipeline STATIC
  bench.c log.c output.c pipeline.c roster.c settings.c shelf.c statistics.c status.c stream.c)
target_link_libraries(rimlight_pipeline PUBLIC rimlight_compute rimlight_net rimlight_files)

add_executable(rimlightd main.c service.c)
target_link_libraries(rimlightd PRIVATE rimlight_pipeline PkgConfig::systemd)
install(TARGETS rimlightd)
