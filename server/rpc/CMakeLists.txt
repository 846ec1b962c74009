capsd_library(rpc
  SOURCES acceptor.cc call.cc check.cc edition.cc endpoint.cc fair_queue.cc listen.cc quota.cc
          server.cc warnings.cc
  DEPS capsd_catalog capsd_requirement
  PRIVATE_DEPS capsd_convert capsd_health_proto capsd_os capsd_tls capsd_visibility)
