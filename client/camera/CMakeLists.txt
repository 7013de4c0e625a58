add_library(rimlight_camera STATIC chunks.c numbering.c)
target_link_libraries(rimlight_camera PUBLIC rimlight_proto)

pkg_check_modules(aravis IMPORTED_TARGET aravis-0.8>=0.8.23)
if(aravis_FOUND)
  add_executable(rimlight-camera acquisition.c camera.c frame.c main.c)
  target_link_libraries(rimlight-camera PRIVATE rimlight_camera rimlight_common PkgConfig::aravis)
  install(TARGETS rimlight-camera)
endif()
