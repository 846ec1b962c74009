capsd_test(inquiry_test SOURCES inquiry_test.cc DEPS capsd_local capsd_imagined_node)
