pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_web STATIC ${sources})
embed_files(rimlight_web page_files ${CMAKE_CURRENT_SOURCE_DIR}/page *.html *.css *.js *.svg)
target_link_libraries(rimlight_web PUBLIC rimlight_common PRIVATE PkgConfig::microhttpd)

# These files process every pixel of every picture, so their loops must be vectorised.
set_source_files_properties(measurements.c result_copy.c view.c PROPERTIES COMPILE_OPTIONS
                            "-O3;-fopenmp-simd;-fno-trapping-math")
