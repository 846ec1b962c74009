add_subdirectory(local)
add_subdirectory(capi)
