if(CAPSD_GRPC)
  capsd_pytest(soak_small test_soak.py threads)
endif()
