file(GLOB sources CONFIGURE_DEPENDS *.c)
set(header_folders ${CMAKE_CURRENT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/client/lib/include)

# Our own programs have the code built in, so that their package needs no other.
add_library(rimlight_client_engine OBJECT ${sources})
target_include_directories(rimlight_client_engine PUBLIC ${header_folders})
target_link_libraries(rimlight_client_engine PUBLIC rimlight_result rimlight_runtime)

# The library is never unloaded, because its threads run until the process exits.
add_library(rimlight_engine_lib SHARED)
set_target_properties(rimlight_engine_lib PROPERTIES OUTPUT_NAME rimlight-engine EXPORT_NAME engine)
target_include_directories(rimlight_engine_lib PUBLIC "$<BUILD_INTERFACE:${header_folders}>")
target_link_libraries(rimlight_engine_lib PRIVATE rimlight_client_engine)
target_link_options(rimlight_engine_lib PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--as-needed
  LINKER:-z,nodelete)
add_library(rimlight::engine ALIAS rimlight_engine_lib)

if(RIMLIGHT_WHEEL)
  install(TARGETS rimlight_engine_lib DESTINATION rimlight_engine)
  return()
endif()
set_target_properties(rimlight_engine_lib PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  PUBLIC_HEADER include/rimlight-engine.h)
install(TARGETS rimlight_engine_lib EXPORT rimlight INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install_pkg_config(rimlight-engine)
