file(GLOB sources CONFIGURE_DEPENDS *.c schedules/*.c stages/*.c)
add_library(rimlight_kernels STATIC ${sources})
embed_files(rimlight_kernels kernel_files ${CMAKE_CURRENT_SOURCE_DIR} *.cl launch.h)
target_link_libraries(rimlight_kernels PUBLIC rimlight_proto m)
