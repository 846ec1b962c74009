if(NOT CAPSD_GRPC OR CAPSD_SANITIZE)
  return()
endif()

foreach(name IN ITEMS formats kubernetes packages slurm systemd)
  capsd_pytest(cluster_${name} test_${name}.py full)
endforeach()
