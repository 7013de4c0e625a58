pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

add_subdirectory(log)
add_subdirectory(loop)
add_subdirectory(engine)
add_subdirectory(net)

file(GLOB sources CONFIGURE_DEPENDS control/*.c settings/*.c streams/*.c)
add_library(rimlight_pipeline STATIC bench.c pipeline.c ${sources})
target_link_libraries(rimlight_pipeline PUBLIC rimlight_engine rimlight_net rimlight_files)

add_executable(rimlightd main.c service.c)
target_link_libraries(rimlightd PRIVATE rimlight_pipeline PkgConfig::systemd)
install(TARGETS rimlightd)
