if(NOT TARGET capsd_client)
  return()
endif()
capsd_test(capi_test SOURCES capi_test.cc host_process_test.cc DEPS capsd_client
           NEEDS capsd-probe LABEL threads)
string(COMPARE NOTEQUAL "${CAPSD_SANITIZE}" "" sanitized)
target_compile_definitions(capi_test PRIVATE CAPSD_TEST_PYTHON="${CAPSD_TEST_PYTHON}"
                           CAPSD_SANITIZED=${sanitized})
