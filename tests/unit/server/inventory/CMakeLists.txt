if(CAPSD_GRPC)
  capsd_test(inventory_test SOURCES signs_test.cc tracker_test.cc DEPS capsd_inventory)
endif()
