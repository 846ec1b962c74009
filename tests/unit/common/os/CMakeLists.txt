capsd_test(os_test SOURCES library_path_test.cc os_test.cc DEPS capsd_os)
