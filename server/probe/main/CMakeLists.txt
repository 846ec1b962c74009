capsd_program(capsd-probe
  SOURCES command_line.cc main.cc
  DEPS capsd_codec capsd_probe_kernel)
foreach(part cuda hip level_zero host)
  if(TARGET capsd_probe_${part})
    target_link_libraries(capsd-probe PRIVATE capsd_probe_${part})
    target_compile_definitions(capsd-probe PRIVATE HAS_${part})
  endif()
endforeach()
if(TARGET capsd_catalog)
  target_link_libraries(capsd-probe PRIVATE capsd_inventory)
  target_compile_definitions(capsd-probe PRIVATE HAS_catalog)
endif()
