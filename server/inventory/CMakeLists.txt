capsd_library(inventory
  SOURCES findings.cc node_probe.cc probe_run.cc
  DEPS capsd_catalog capsd_os
  PRIVATE_DEPS capsd_codec)
