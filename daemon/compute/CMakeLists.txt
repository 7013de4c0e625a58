find_package(OpenCL REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(rimlight_compute STATIC
  cache.c catalog.c compiler.c copier.c device.c engine.c explain.c flood.c lane.c opencl.c pool.c
  program.c properties.c rig.c selftest.c store.c tuner.c user_stages.c vigil.c waiter.c)
target_link_libraries(rimlight_compute
  PUBLIC rimlight_kernels PkgConfig::uv OpenCL::OpenCL Threads::Threads PRIVATE PkgConfig::xxhash)
