pkg_check_modules(detectors REQUIRED IMPORTED_TARGET libcbor liblz4 stb)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_dialects STATIC ${sources})
target_link_libraries(rimlight_dialects PUBLIC rimlight_proto PRIVATE rimlight_files PkgConfig::detectors)
