# This file also works by itself, against an installed rimlight.
if(NOT TARGET rimlight::rimlight)
  cmake_minimum_required(VERSION 3.22)
  project(rimlight_examples C)
  find_package(rimlight REQUIRED)
endif()

foreach(example produce subscribe)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE rimlight::rimlight)
endforeach()
add_executable(filter filter.c)
target_link_libraries(filter PRIVATE rimlight::engine)
