add_executable(driver main.c link.c)
target_link_libraries(driver PRIVATE rimlight_pipeline PkgConfig::json)
