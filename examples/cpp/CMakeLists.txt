cmake_minimum_required(VERSION 3.16)
project(dispatch LANGUAGES CXX)

find_package(capsd 0.1 REQUIRED COMPONENTS client)
add_executable(dispatch dispatch.cc)
target_compile_features(dispatch PRIVATE cxx_std_17)
target_link_libraries(dispatch PRIVATE capsd::client)
