add_library(rimlight_proto STATIC
  base.c channel.c file.c geometry.c header.c json.c key.c message.c name.c pixel.c
  quantity.c record.c words.c)
target_include_directories(rimlight_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rimlight_proto PUBLIC PkgConfig::json m)

# Gives a target the array `table`, of the files under `folder` that match the further arguments.
function(embed_files target table folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${patterns})
  list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${table}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${names}" -DTABLE=${table} -DOUTPUT=${output} -P ${script}
    DEPENDS ${paths} ${script}
    WORKING_DIRECTORY ${folder}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

add_subdirectory(files)
add_subdirectory(dialects)
