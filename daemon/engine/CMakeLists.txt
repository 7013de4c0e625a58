file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_engine STATIC ${sources})
target_link_libraries(rimlight_engine PUBLIC rimlight_runtime rimlight_log rimlight_loop)
