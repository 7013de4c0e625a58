file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_loop STATIC ${sources})
target_link_libraries(rimlight_loop PUBLIC rimlight_base PkgConfig::uv)
