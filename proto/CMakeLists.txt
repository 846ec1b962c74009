# The generated messages and stubs. The final link chooses static or shared gRPC.
set(proto capsd/v1/capsd.proto)
set(stem ${CMAKE_CURRENT_BINARY_DIR}/capsd/v1/capsd)
add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
  COMMAND ${CAPSD_PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${CAPSD_GRPC_PLUGIN} ${proto}
  DEPENDS ${proto})

add_library(capsd_proto STATIC ${stem}.pb.cc ${stem}.grpc.pb.cc)
set_target_properties(capsd_proto PROPERTIES CXX_VISIBILITY_PRESET default)
target_include_directories(capsd_proto SYSTEM PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}> ${GRPC_INCLUDE_DIRS})

install(FILES ${proto} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/capsd/v1 COMPONENT development)
