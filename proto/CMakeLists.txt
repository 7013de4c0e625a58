add_subdirectory(base)

file(GLOB sources CONFIGURE_DEPENDS value/*.c wire/*.c)
add_library(rimlight_proto STATIC ${sources})
target_link_libraries(rimlight_proto PUBLIC rimlight_base)

add_subdirectory(files)
if(NOT RIMLIGHT_WHEEL)
  add_subdirectory(dialects)
endif()
