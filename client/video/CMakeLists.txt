pkg_check_modules(gstreamer IMPORTED_TARGET gstreamer-app-1.0>=1.20 gstreamer-video-1.0)
if(gstreamer_FOUND)
  add_library(rimlight_video STATIC capture.c container.c device.c frame.c modes.c operand.c
                                    pipeline.c plugins.c sender.c)
  target_link_libraries(rimlight_video PUBLIC rimlight_common PkgConfig::gstreamer)
  add_executable(rimlight-video main.c)
  target_link_libraries(rimlight-video PRIVATE rimlight_video)
  install(TARGETS rimlight-video)
endif()
