add_library(dwarfcov_jobs STATIC
  conclusion.cpp
  intake.cpp
  queue.cpp
  scheduler.cpp)
target_link_libraries(dwarfcov_jobs PUBLIC dwarfcov_audit_merge dwarfcov_store Threads::Threads)
