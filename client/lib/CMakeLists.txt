# Symbols are hidden throughout the project, so only what rimlight.h marks is exported.
add_library(rimlight_lib SHARED connection.c producer.c status.c subscriber.c)
set_target_properties(rimlight_lib PROPERTIES
  OUTPUT_NAME rimlight VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  PUBLIC_HEADER include/rimlight.h)
target_include_directories(rimlight_lib PUBLIC include)
target_link_libraries(rimlight_lib PRIVATE rimlight_proto PkgConfig::zmq)

install(TARGETS rimlight_lib)
