pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rimlight_web STATIC ${sources})
embed_files(rimlight_web page_files ${CMAKE_CURRENT_SOURCE_DIR}/page *.html *.css *.js *.svg)
find_path(CHART_JS_FOLDER chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "The folder of Chart.js 3, which draws the page's plots")
embed_files(rimlight_web chart_files ${CHART_JS_FOLDER} chart.min.js)
target_link_libraries(rimlight_web PUBLIC rimlight_common PRIVATE PkgConfig::microhttpd)

# These files process every pixel of every picture, so their loops must be vectorised.
set_source_files_properties(measurements.c result_copy.c image_view.c PROPERTIES COMPILE_OPTIONS
                            "-O3;-fopenmp-simd;-fno-trapping-math")
