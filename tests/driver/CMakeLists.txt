add_executable(driver main.c link.c)
target_link_libraries(driver PRIVATE rimlight_pipeline PkgConfig::json)

add_executable(traffic traffic.c)
target_link_libraries(traffic PRIVATE rimlight_lib rimlight_proto)
