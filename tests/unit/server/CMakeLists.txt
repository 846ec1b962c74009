add_subdirectory(inventory)
add_subdirectory(probe)
add_subdirectory(rpc)
add_subdirectory(daemon)
