capsd_test(base_test SOURCES base_test.cc DEPS capsd_base)
