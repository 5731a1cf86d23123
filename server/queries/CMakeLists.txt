add_library(dwarfcov_queries STATIC
  base.cpp
  catalog.cpp
  gate.cpp
  paging.cpp
  results.cpp
  saved_run.cpp
  source.cpp)
target_link_libraries(dwarfcov_queries
  PUBLIC dwarfcov_audit_merge dwarfcov_store
  PRIVATE dwarfcov_report)
