function(add_man_page program section summary)
  add_custom_command(
    OUTPUT ${program}.${section}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man $<TARGET_FILE:${program}> ${section} ${summary}
            ${program}.${section}
    DEPENDS ${program} make-man
    VERBATIM)
  add_custom_target(${program}_man ALL DEPENDS ${program}.${section})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.${section}
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

# A unit names its paths, so it is written once `cmake --install` knows the prefix.
function(add_unit template name settings folder)
  install(CODE "
    get_filename_component(bin ${CMAKE_INSTALL_BINDIR} ABSOLUTE BASE_DIR \${CMAKE_INSTALL_PREFIX})
    set(settings /etc/rimlight/${settings})
    set(folder ${folder})
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${template}.in\"
                   \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name}\" @ONLY)")
endfunction()

add_man_page(rimlight 1 "send, receive and control frames of rimlightd")
add_man_page(rimlightd 8 "filter camera frames in real time")
add_unit(rimlight.service rimlight.service rimlight.ini rimlight)
install(FILES systemd/rimlight.sysusers DESTINATION lib/sysusers.d RENAME rimlight.conf)
foreach(program rimlight rimlightd)
  install(FILES rimlight.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME ${program})
endforeach()
install(DIRECTORY ../config/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/config)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
