capsd_library(remote SOURCES channel.cc remote.cc
              DEPS capsd_requirement PRIVATE_DEPS capsd_convert capsd_local capsd_os capsd_tls)
