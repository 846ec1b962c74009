# find_package(capsd [COMPONENTS client grpc_client]) defines:
#   capsd::client        libcapsd, with capsd/capsd.h and capsd/capsd.hpp
#   capsd::grpc_client   libcapsd_grpc, with capsd/grpc_client.h, if capsd was built with gRPC

include("${CMAKE_CURRENT_LIST_DIR}/capsd-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/capsd-grpc-targets.cmake" OPTIONAL)

foreach(capsd_component IN LISTS capsd_FIND_COMPONENTS)
  if(TARGET capsd::${capsd_component})
    set(capsd_${capsd_component}_FOUND TRUE)
  elseif(capsd_FIND_REQUIRED_${capsd_component})
    set(capsd_FOUND FALSE)
    set(capsd_NOT_FOUND_MESSAGE "This copy of capsd has no component ${capsd_component}.")
  endif()
endforeach()
