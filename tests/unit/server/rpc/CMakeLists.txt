if(NOT CAPSD_GRPC)
  return()
endif()

capsd_test(rpc_test SOURCES convert_test.cc sharing_test.cc service_test.cc
           DEPS capsd_rpc capsd_remote capsd_convert capsd_local LABEL threads)
target_compile_definitions(rpc_test PRIVATE
  CAPSD_RECORDINGS="${PROJECT_SOURCE_DIR}/tests/machines/recordings")
