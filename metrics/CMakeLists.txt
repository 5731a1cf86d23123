add_library(dwarfcov_metrics STATIC
  compare.cpp
  die_walk.cpp
  entry_values.cpp
  filter.cpp
  listings.cpp
  measure.cpp
  place.cpp
  registers.cpp
  run_report.cpp
  tally.cpp
  unit_tables.cpp)
target_link_libraries(dwarfcov_metrics
  PUBLIC dwarfcov_options dwarfcov_messages LLVMSupport
  PRIVATE LLVMDebugInfoDWARF LLVMDemangle LLVMObject)
