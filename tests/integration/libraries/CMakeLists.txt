capsd_pytest(library_scan .)
