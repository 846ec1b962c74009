if(CAPSD_GRPC)
  capsd_pytest(capsctl . threads)
endif()
