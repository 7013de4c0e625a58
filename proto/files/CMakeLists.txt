pkg_check_modules(images REQUIRED IMPORTED_TARGET libtiff-4>=4.5 libpng libjpeg netpbm stb)

add_library(rimlight_files STATIC
  bmp.c filetype.c image.c jpeg.c listing.c png.c pnm.c reader.c tiff.c tiff_page.c writer.c)
target_link_libraries(rimlight_files PUBLIC rimlight_proto PRIVATE PkgConfig::images)
