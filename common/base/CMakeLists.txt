capsd_library(base SOURCES entries.cc environment.cc size.cc text.cc)
