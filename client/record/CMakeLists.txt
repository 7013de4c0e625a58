add_library(rimlight_record STATIC file_series.c recorder.c)
target_link_libraries(rimlight_record PUBLIC rimlight_common)

add_library(rimlight_scan STATIC point_reader.c revision_notes.c scan.c stream_mark.c)
target_link_libraries(rimlight_scan PUBLIC rimlight_record rimlight_hdf5)
