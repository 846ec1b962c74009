cmake_minimum_required(VERSION 3.16)
project(pick_kernel LANGUAGES C)

find_package(capsd 0.1 REQUIRED)
add_executable(pick_kernel pick_kernel.c)
target_link_libraries(pick_kernel PRIVATE capsd::client)
