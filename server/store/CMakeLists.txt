add_library(dwarfcov_store STATIC
  ancestry.cpp
  backup.cpp
  blobs.cpp
  branches.cpp
  commits.cpp
  damage.cpp
  database.cpp
  group_commit.cpp
  ranking.cpp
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
