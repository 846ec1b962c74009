capsd_test(view_test SOURCES view_test.cc DEPS capsd_visibility capsd_imagined_node)
