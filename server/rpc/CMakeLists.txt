add_library(dwarfcov_service STATIC
  handlers.cpp
  service.cpp)
target_link_libraries(dwarfcov_service
  PUBLIC dwarfcov_jobs dwarfcov_queries dwarfcov_stubs
  PRIVATE gRPC::grpc++_reflection)
