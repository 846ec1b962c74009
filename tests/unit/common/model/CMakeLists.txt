capsd_test(model_test SOURCES model_test.cc DEPS capsd_model)
