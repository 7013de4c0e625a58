pkg_check_modules(images REQUIRED IMPORTED_TARGET libtiff-4>=4.5 libpng libjpeg stb)
pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)

# libnetpbm exports a pgm_init, and so does libpgm, which libzmq calls. Linked statically and kept
# out of the dynamic symbols, it cannot take the other's place.
find_library(NETPBM_LIBRARY libnetpbm.a REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_files STATIC ${sources})
target_link_libraries(rimlight_files
  PUBLIC rimlight_proto PRIVATE PkgConfig::images PkgConfig::inih ${NETPBM_LIBRARY})
target_link_options(rimlight_files INTERFACE LINKER:--exclude-libs,libnetpbm.a)
# Below -O3, GCC leaves the pattern's loop scalar, and it would limit the rate.
set_source_files_properties(pattern.c PROPERTIES COMPILE_OPTIONS -O3)
