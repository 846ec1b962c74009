capsd_library(publish
  SOURCES export_file.cc published_file.cc runtime_directory.cc
  DEPS capsd_catalog capsd_os capsd_requirement
  PRIVATE_DEPS capsd_export)
