add_executable(driver main.c pcie_link.c)
target_link_libraries(driver PRIVATE rimlight_pipeline PkgConfig::json)

add_executable(traffic traffic.c)
target_link_libraries(traffic PRIVATE rimlight_lib rimlight_proto)
if(TARGET rimlight-camera)
  pkg_check_modules(aravis REQUIRED IMPORTED_TARGET aravis-0.8)
  add_executable(rimlight-gige gige.c)
  target_link_libraries(rimlight-gige PRIVATE PkgConfig::aravis)
endif()

add_library(faults MODULE faults.c)
target_include_directories(faults PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
