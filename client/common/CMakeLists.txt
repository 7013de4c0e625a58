file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_common STATIC ${sources})
target_link_libraries(rimlight_common PUBLIC rimlight_files rimlight_client)
