capsd_test(probe_hip_test SOURCES hip_test.cc DEPS capsd_probe_hip)
