capsd_pytest(docs .)
