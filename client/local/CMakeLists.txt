capsd_library(local
  SOURCES fact_finder.cc inquiry.cc one_shot.cc published.cc source.cc
  DEPS capsd_requirement capsd_codec capsd_os)
capsd_embed(capsd_local job_facts_py.inc ../python/capsd/_job_facts.py)
