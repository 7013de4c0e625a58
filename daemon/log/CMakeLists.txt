add_library(rimlight_log STATIC log.c)
target_link_libraries(rimlight_log PUBLIC rimlight_base)
