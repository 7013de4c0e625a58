add_executable(rig main.c link.c)
target_link_libraries(rig PRIVATE rimlight_pipeline PkgConfig::json)
