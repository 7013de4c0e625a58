pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5>=1.10.7)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET liblz4 libdeflate)

add_library(rimlight_hdf5 STATIC chunk_codec.c compressor.c growing_dataset.c image_stack.c
  library.c nexus_entry.c nexus_file.c number_datasets.c point_list.c topic_group.c)
target_link_libraries(rimlight_hdf5 PUBLIC rimlight_files PRIVATE PkgConfig::codecs)
# Below -O3, GCC leaves the loops that shuffle bytes scalar.
set_source_files_properties(chunk_codec.c PROPERTIES COMPILE_OPTIONS -O3)

# The shared libhdf5 would bring libcurl and its many libraries into the wheel.
if(RIMLIGHT_WHEEL)
  target_include_directories(rimlight_hdf5 SYSTEM PUBLIC ${hdf5_INCLUDE_DIRS})
  target_link_libraries(rimlight_hdf5 PUBLIC ${HDF5_ARCHIVE} sz z m ${CMAKE_DL_LIBS})
  return()
endif()
target_link_libraries(rimlight_hdf5 PUBLIC PkgConfig::hdf5)

add_library(rimlight_hdf5_reader STATIC filters.c stack_open.c stack_reader.c stack_search.c)
target_link_libraries(rimlight_hdf5_reader PUBLIC rimlight_hdf5 PRIVATE rimlight_dialects)
