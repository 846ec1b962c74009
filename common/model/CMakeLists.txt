capsd_library(model
  SOURCES architecture.cc device.cc feature.cc snapshot.cc version.cc
  DEPS capsd_base)
