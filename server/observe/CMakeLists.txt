add_library(dwarfcov_observe STATIC
  log.cpp
  meters.cpp)
target_link_libraries(dwarfcov_observe
  PUBLIC dwarfcov_options
  PRIVATE dwarfcov_process dwarfcov_report prometheus-cpp-core)
