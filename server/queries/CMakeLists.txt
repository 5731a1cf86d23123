add_library(dwarfcov_queries STATIC
  catalog.cpp
  paging.cpp
  results.cpp)
target_link_libraries(dwarfcov_queries PUBLIC dwarfcov_audit_merge dwarfcov_store)
