file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_net STATIC ${sources})
target_link_libraries(rimlight_net PUBLIC rimlight_dialects rimlight_log rimlight_loop PkgConfig::zmq)
