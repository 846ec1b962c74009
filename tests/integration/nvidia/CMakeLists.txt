capsd_pytest(probe_program test_probe_program.py)
capsd_pytest(cuda_backend test_cuda_backend.py)
capsd_pytest(cuda_faults test_cuda_faults.py)
