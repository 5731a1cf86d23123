add_library(dwarfcov_worker STATIC
  job_calls.cpp
  worker.cpp)
target_link_libraries(dwarfcov_worker PUBLIC dwarfcov_service)
