capsd_library(catalog
  SOURCES catalog.cc catalog_reader.cc code_loading.cc code_targets.cc resolve.cc
  DEPS capsd_model
  PRIVATE_DEPS capsd_os)
foreach(vendor nvidia amd intel)
  capsd_embed(capsd_catalog ${vendor}.catalog.inc data/${vendor}.catalog)
endforeach()
