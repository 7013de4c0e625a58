file(GLOB sources CONFIGURE_DEPENDS graph/*.c parts/*.c schedules/*.c stages/*.c)
add_library(rimlight_kernels STATIC ${sources})
embed_files(rimlight_kernels kernel_files ${CMAKE_CURRENT_SOURCE_DIR} *.cl graph/launch.h)
target_link_libraries(rimlight_kernels PUBLIC rimlight_proto)

find_package(OpenCL REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(sha256 REQUIRED IMPORTED_TARGET libmd)
file(GLOB sources CONFIGURE_DEPENDS runtime/*.c)
add_library(rimlight_runtime STATIC ${sources})
target_link_libraries(rimlight_runtime
  PUBLIC rimlight_kernels OpenCL::OpenCL PRIVATE rimlight_files PkgConfig::xxhash PkgConfig::sha256)
