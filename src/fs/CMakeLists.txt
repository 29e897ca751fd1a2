add_subdirectory(format)
add_subdirectory(store)
add_subdirectory(space)
add_subdirectory(disk)
