capsd_library(tls SOURCES pem_files.cc DEPS capsd_os)
target_include_directories(capsd_tls SYSTEM PRIVATE ${GRPC_INCLUDE_DIRS})
target_link_libraries(capsd_tls INTERFACE capsd_grpc)  # It brings OpenSSL.
