add_library(dwarfcov_store STATIC
  ancestry.cpp
  blobs.cpp
  commits.cpp
  database.cpp
  group_commit.cpp
  retention.cpp
  runs.cpp
  selection.cpp
  tokens.cpp
  trend.cpp
  units.cpp
  upload.cpp)
target_link_libraries(dwarfcov_store
  PUBLIC dwarfcov_compile dwarfcov_metrics
  PRIVATE dwarfcov_schema SQLiteCpp SQLite::SQLite3 PkgConfig::zstd)
