capsd_pytest(real_gpu .)
