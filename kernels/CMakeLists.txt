file(GLOB sources CONFIGURE_DEPENDS *.c schedules/*.c stages/*.c)
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl launch.h)

add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/embedded.c
          -P embed.cmake
  DEPENDS ${embedded} embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

add_library(rimlight_kernels STATIC ${sources} embedded.c)
target_link_libraries(rimlight_kernels PUBLIC rimlight_proto m)
