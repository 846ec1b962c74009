find_package(CLI11 REQUIRED)

capsd_program(capsctl
  SOURCES address_file.cc answer.cc command.cc console.cc device_table.cc digest.cc late_start.cc
          main.cc origin.cc parser.cc subject.cc survey.cc table.cc
          check.cc devices.cc export.cc features.cc gates.cc matrix.cc refresh.cc show.cc verify.cc
          watch.cc
  DEPS capsd_local capsd_remote capsd_export CLI11::CLI11)

# Scripts run capsctl by the thousand, and most runs never use gRPC. A fixed address spares each
# run gRPC's 37,000 relocations, and the script its constructors: together a third of a check.
if(CAPSD_GRPC_ARCHIVES)
  include(CheckLinkerFlag)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/late_start.ld)
  check_linker_flag(CXX -Wl,-T,${script} CAPSD_LINKER_TAKES_INSERT)
  if(CAPSD_LINKER_TAKES_INSERT)
    target_link_options(capsctl PRIVATE -Wl,-T,${script})
  endif()
  target_link_options(capsctl PRIVATE -no-pie)
  set_target_properties(capsctl PROPERTIES LINK_DEPENDS ${script})
endif()

install(FILES man/capsctl.1 man/capsd-probe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
        COMPONENT programs)
install(FILES man/capsd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8 COMPONENT programs)
# bash-completion loads the file that has the command's name.
foreach(program capsctl capsd capsd-probe)
  install(FILES completion/capsctl.bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT programs)
endforeach()
