capsd_test(export_test SOURCES export_test.cc DEPS capsd_export)
