add_subdirectory(unit)
add_subdirectory(bench)
add_subdirectory(driver)
add_subdirectory(fuzz)
