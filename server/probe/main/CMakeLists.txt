capsd_program(capsd-probe
  SOURCES command_line.cc main.cc
  DEPS capsd_codec capsd_inventory capsd_probe_cuda capsd_probe_hip capsd_probe_host
       capsd_probe_level_zero)
