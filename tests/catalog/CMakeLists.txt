capsd_test(gates_and_docs_test SOURCES builtin_gates_test.cc docs_test.cc DEPS capsd_requirement)
capsd_pytest(check_catalog test_check_catalog.py full)
capsd_pytest(cudnn_frontend_wheels test_cudnn_frontend.py full)
