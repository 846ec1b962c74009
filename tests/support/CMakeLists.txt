capsd_library(test_support SOURCES temp_dir.cc DEPS capsd_os GTest::gmock)
target_compile_definitions(capsd_test_support PUBLIC
  CAPSD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CAPSD_BUILD_DIR="${PROJECT_BINARY_DIR}")
capsd_library(imagined_node SOURCES imagined_node.cc DEPS capsd_catalog)
