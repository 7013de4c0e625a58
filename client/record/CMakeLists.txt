file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_record STATIC ${sources})
target_link_libraries(rimlight_record PUBLIC rimlight_common)
