find_path(CAPSD_RAPIDJSON_INCLUDE_DIR rapidjson/document.h)
if(NOT CAPSD_RAPIDJSON_INCLUDE_DIR)
  message(FATAL_ERROR "RapidJSON's headers are missing. Install rapidjson-dev (Debian, Ubuntu), "
                      "rapidjson-devel (Fedora, RHEL) or rapidjson (conda).")
endif()

capsd_library(codec SOURCES json_writer.cc snapshot_reader.cc snapshot_writer.cc DEPS capsd_model)
target_include_directories(capsd_codec SYSTEM PRIVATE ${CAPSD_RAPIDJSON_INCLUDE_DIR})
