pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each ROOM/test_NAME.c is a program of its own, linked with the target rimlight_ROOM.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${sources})
  get_filename_component(room ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rimlight_${room} PkgConfig::cmocka)
  add_test(NAME ${room}/${name} COMMAND ${name})
endforeach()
