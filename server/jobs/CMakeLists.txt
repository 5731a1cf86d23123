add_library(dwarfcov_jobs STATIC
  board.cpp
  conclusion.cpp
  dispatcher.cpp
  intake.cpp
  queue.cpp
  scheduler.cpp)
target_link_libraries(dwarfcov_jobs
  PUBLIC dwarfcov_audit_merge dwarfcov_broker dwarfcov_observe dwarfcov_store Threads::Threads)
