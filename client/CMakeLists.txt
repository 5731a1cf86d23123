# Declaring commands, parsing their options and printing their results.
add_library(dwarfcov_command STATIC
  checkout_settings.cpp
  command.cpp
  interrupts.cpp
  output.cpp
  self_description.cpp
  settings.cpp
  user_directories.cpp)
target_compile_definitions(dwarfcov_command PRIVATE DWARFCOV_VERSION="${PROJECT_VERSION}")
target_link_libraries(dwarfcov_command
  PUBLIC dwarfcov_process dwarfcov_report
  PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)

# What the commands share.
add_library(dwarfcov_client STATIC
  audits.cpp
  ci/pipeline.cpp
  compile_options.cpp
  connection.cpp
  daemon_options.cpp
  identity.cpp
  query.cpp
  repository.cpp
  sources/compile_database.cpp
  sources/disk_state.cpp
  sources/header_scan.cpp
  sources/manifest.cpp
  sources/project.cpp
  submit.cpp
  work_tree.cpp)
target_link_libraries(dwarfcov_client
  PUBLIC dwarfcov_command dwarfcov_service
  PRIVATE PkgConfig::git2)

add_subdirectory(verify)

add_executable(dwarfcov
  analyze.cpp
  backfill.cpp
  bisect.cpp
  check_codegen.cpp
  ci.cpp
  ci/base.cpp
  ci/judging.cpp
  ci/replay.cpp
  ci/saved_file.cpp
  compare.cpp
  doctor.cpp
  explain.cpp
  heaps.cpp
  lint.cpp
  main.cpp
  measure.cpp
  plugin_path.cpp
  serve.cpp
  show.cpp
  token.cpp
  trend.cpp
  upkeep.cpp
  worker.cpp)
target_link_libraries(dwarfcov PRIVATE
  PkgConfig::zstd dwarfcov_client dwarfcov_http dwarfcov_verify_command dwarfcov_worker)
add_dependencies(dwarfcov dwarfcov-helpers)

add_executable(dwarfcov-lint lint_helper.cpp)
set_target_properties(dwarfcov-lint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR})
target_link_libraries(dwarfcov-lint PRIVATE dwarfcov_lint)

# It starts once for each unit, so it loads no library but libc.
add_executable(dwarfcov-trace sources/trace_main.cpp)
set_target_properties(dwarfcov-trace PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR} DISABLE_PRECOMPILE_HEADERS ON)
target_link_libraries(dwarfcov-trace PRIVATE dwarfcov_options -static-libstdc++ -static-libgcc)
