capsd_test(requirement_test
  SOURCES compile_test.cc evaluate_test.cc logic_property_test.cc
  DEPS capsd_requirement capsd_imagined_node)
