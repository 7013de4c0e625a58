file(GLOB sources CONFIGURE_DEPENDS *.c commands/*.c)
add_executable(rimlight ${sources})
target_link_libraries(rimlight PRIVATE rimlight_client_engine rimlight_hdf5_reader rimlight_scan rimlight_web)
install(TARGETS rimlight)
