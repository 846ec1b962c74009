capsd_test(probe_kernel_test SOURCES kernel_test.cc DEPS capsd_probe_kernel)
