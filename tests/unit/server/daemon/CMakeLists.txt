if(CAPSD_GRPC)
  capsd_test(daemon_test SOURCES config_test.cc DEPS capsd_daemon)
endif()
