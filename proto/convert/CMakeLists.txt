capsd_library(convert SOURCES convert.cc wire_text.cc
              DEPS capsd_proto capsd_codec capsd_requirement)
