capsd_library(test_support SOURCES temp_dir.cc DEPS capsd_os GTest::gmock)
target_compile_definitions(capsd_test_support PUBLIC
  CAPSD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CAPSD_BUILD_DIR="${PROJECT_BINARY_DIR}")
capsd_library(imagined_node SOURCES imagined_node.cc DEPS capsd_catalog)

if(CAPSD_GRPC AND CAPSD_SANITIZE STREQUAL thread)
  add_library(capsd_grpc_tsan_bridge OBJECT grpc_tsan_bridge.cc)
  set_target_properties(capsd_grpc_tsan_bridge PROPERTIES CXX_VISIBILITY_PRESET default)
  target_link_libraries(capsd_grpc_runtime INTERFACE
    capsd_grpc_tsan_bridge $<TARGET_OBJECTS:capsd_grpc_tsan_bridge>)
  # Under TSan protobuf's headers change the layout of maps, which the system's library lacks.
  foreach(target capsd_proto capsd_health_proto)
    target_compile_options(${target} PUBLIC -U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)
  endforeach()
endif()
