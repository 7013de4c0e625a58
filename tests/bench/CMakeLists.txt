add_executable(relay relay.c)
target_link_libraries(relay PRIVATE PkgConfig::zmq)

add_executable(floor floor.c)
target_link_libraries(floor PRIVATE rimlight_engine)
