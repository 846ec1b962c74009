add_subdirectory(common)
add_subdirectory(server)
add_subdirectory(client)
