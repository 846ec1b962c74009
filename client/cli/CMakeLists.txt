find_package(CLI11 REQUIRED)

capsd_program(capsctl
  SOURCES address_file.cc answer.cc command.cc console.cc device_table.cc digest.cc main.cc
          origin.cc parser.cc subject.cc survey.cc table.cc
          check.cc devices.cc export.cc features.cc gates.cc matrix.cc refresh.cc show.cc verify.cc
          watch.cc
  DEPS capsd_local capsd_remote capsd_export CLI11::CLI11)
