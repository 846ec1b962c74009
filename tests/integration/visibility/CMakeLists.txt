capsd_pytest(measured_masks .)
