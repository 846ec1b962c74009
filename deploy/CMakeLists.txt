if(NOT CAPSD_GRPC)
  return()
endif()

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright
        COMPONENT service)

# systemd looks in lib, never in lib64, below both /usr and /usr/local.
install(FILES systemd/capsd.service DESTINATION lib/systemd/system COMPONENT service)
install(FILES systemd/capsd.sysusers DESTINATION lib/sysusers.d RENAME capsd.conf COMPONENT service)
install(PROGRAMS systemd/capsd-nvidia-nodes DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT service)

install(FILES capsd.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/capsd COMPONENT service)
install(DIRECTORY kubernetes slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/capsd
        USE_SOURCE_PERMISSIONS COMPONENT service)
