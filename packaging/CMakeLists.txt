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

# A systemd unit contains absolute paths, so it is written by `cmake --install`, which knows the
# prefix. The remaining arguments are pairs: a variable in the template, and its value.
function(add_unit name template)
  set(values "")
  while(ARGN)
    list(POP_FRONT ARGN key value)
    string(APPEND values "set(${key} [[${value}]])\n")
  endwhile()
  install(CODE "
    get_filename_component(bin ${CMAKE_INSTALL_BINDIR} ABSOLUTE BASE_DIR \${CMAKE_INSTALL_PREFIX})
    ${values}
    set(unit \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name}\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${template}.service.in\"
                   \"\$ENV{DESTDIR}\${unit}\" @ONLY)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${unit}\")")
endfunction()

add_man_page(rimlight 1 "send, receive and control frames of rimlightd")
add_man_page(rimlightd 8 "filter camera frames in real time")
add_unit(rimlight.service rimlight folder rimlight settings /etc/rimlight/rimlight.ini)
add_unit(rimlight@.service rimlight folder rimlight-%i
         settings "/etc/rimlight/worker.ini --device %i --serve ipc://%t/rimlight-%i/serve")
add_unit(rimlight-nvidia.service rimlight-nvidia)
add_unit(rimlight-web.service rimlight-client description "rimlight live view and metrics"
         settings /etc/rimlight/web.conf command "rimlight web" needs rimlight.service
         extra "PrivateDevices=yes")
if(TARGET rimlight-camera)
  add_man_page(rimlight-camera 1 "stream a GenICam camera into rimlightd")
  add_unit(rimlight-camera@.service rimlight-client description "rimlight camera %i"
           settings /etc/rimlight/camera-%i.conf command "rimlight-camera --stream %i"
           needs rimlight.service extra "DeviceAllow=char-usb_device rw\nSupplementaryGroups=plugdev")
  install(FILES udev/70-rimlight-camera.rules DESTINATION lib/udev/rules.d)
endif()
if(TARGET rimlight-video)
  add_man_page(rimlight-video 1 "stream a webcam, a video file or a network camera into rimlightd")
  # DeviceAllow covers only the drivers that are loaded when the unit starts, and a camera may be
  # plugged in later. GStreamer caches its list of plugins.
  string(JOIN "\n" video_extra "DeviceAllow=char-video4linux rw" "SupplementaryGroups=video"
         "CacheDirectory=rimlight-video" "Environment=XDG_CACHE_HOME=%C/rimlight-video")
  add_unit(rimlight-video@.service rimlight-client description "rimlight video %i"
           settings /etc/rimlight/video-%i.conf command "rimlight-video --stream %i"
           needs "rimlight.service modprobe@videodev.service" extra "${video_extra}")
endif()
install(FILES slurm/rimlight.sbatch systemd/rimlight-epics.service DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES systemd/rimlight.sysusers DESTINATION lib/sysusers.d RENAME rimlight.conf)
foreach(program rimlight rimlightd)
  install(FILES rimlight.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME ${program})
endforeach()
install(DIRECTORY ../config/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/config)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
