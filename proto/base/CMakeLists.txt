file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_base STATIC ${sources})
target_include_directories(rimlight_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rimlight_base PUBLIC PkgConfig::json Threads::Threads m)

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
