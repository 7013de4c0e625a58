pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each MODULE/test_NAME.c is a program of its own, linked with the target rimlight_MODULE.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${sources})
  get_filename_component(module ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rimlight_${module} PkgConfig::cmocka)
  add_test(NAME ${module}/${name} COMMAND ${name})
endforeach()
