add_subdirectory(support)
add_subdirectory(nvidia)
add_subdirectory(amd)
add_subdirectory(intel)
