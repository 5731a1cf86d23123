add_library(dwarfcov_service STATIC
  admin_handlers.cpp
  caller.cpp
  handlers.cpp
  reception.cpp
  remote.cpp
  service.cpp
  tls.cpp
  worker_handlers.cpp)
set_source_files_properties(admin_handlers.cpp PROPERTIES
  COMPILE_DEFINITIONS DWARFCOV_VERSION="${PROJECT_VERSION}")
target_link_libraries(dwarfcov_service
  PUBLIC dwarfcov_jobs dwarfcov_queries dwarfcov_stubs
  PRIVATE gRPC::grpc++_reflection OpenSSL::SSL)
