include(CMakePackageConfigHelpers)

file(GLOB sources CONFIGURE_DEPENDS *.c)

# rimlight's programs link this code statically, so their package does not depend on the library's.
add_library(rimlight_client OBJECT ${sources})
target_include_directories(rimlight_client PUBLIC include)
target_link_libraries(rimlight_client PUBLIC rimlight_result PkgConfig::zmq)
if(RIMLIGHT_WHEEL)
  return()
endif()

# Symbols are hidden throughout the project, so only what rimlight.h marks is exported.
add_library(rimlight_lib SHARED)
set_target_properties(rimlight_lib PROPERTIES
  OUTPUT_NAME rimlight EXPORT_NAME rimlight
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} PUBLIC_HEADER include/rimlight.h)
target_include_directories(rimlight_lib PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(rimlight_lib PRIVATE rimlight_client)
# It is never unloaded, because the threads that copy frames run until the process exits.
target_link_options(rimlight_lib PRIVATE LINKER:-z,nodelete)
add_library(rimlight::rimlight ALIAS rimlight_lib)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rimlight)
install(TARGETS rimlight_lib EXPORT rimlight INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT rimlight NAMESPACE rimlight:: FILE rimlight-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rimlight-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rimlight-config-version.cmake DESTINATION ${package_folder})
install_pkg_config(rimlight)
