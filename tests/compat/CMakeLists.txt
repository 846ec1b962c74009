if(CAPSD_GRPC)
  capsd_pytest(compat .)
endif()
