add_library(rimlight_proto STATIC
  base.c channel.c file.c geometry.c header.c json.c key.c message.c name.c pixel.c
  quantity.c record.c words.c)
target_include_directories(rimlight_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rimlight_proto PUBLIC PkgConfig::json m)

add_subdirectory(files)
add_subdirectory(dialects)
