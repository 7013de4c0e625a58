# What the commands are made of; rimlight-camera is one too.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources main.c)
add_library(rimlight_commands STATIC ${sources})
target_link_libraries(rimlight_commands PUBLIC rimlight_files rimlight_client Threads::Threads)

file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
add_executable(rimlight main.c ${commands})
target_link_libraries(rimlight PRIVATE rimlight_commands rimlight_web)
install(TARGETS rimlight)
