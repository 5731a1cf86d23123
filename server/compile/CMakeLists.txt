# Starting compilers. Apart from the rest, because the helper programs need nothing else.
add_library(dwarfcov_process STATIC
  files.cpp
  flag_table.cpp
  flags.cpp
  installation.cpp
  messages.cpp
  output_file.cpp
  process.cpp
  variants.cpp)
target_link_libraries(dwarfcov_process PUBLIC dwarfcov_options LLVMSupport)

add_library(dwarfcov_compile STATIC
  compile_unit.cpp
  digest.cpp
  layout.cpp
  optional_passes.cpp
  planner.cpp
  sandbox.cpp
  source_tree.cpp
  target.cpp
  target_variants.cpp
  toolchain.cpp)
set_source_files_properties(toolchain.cpp PROPERTIES
  COMPILE_DEFINITIONS DWARFCOV_VERSION="${PROJECT_VERSION}")
target_link_libraries(dwarfcov_compile
  PUBLIC dwarfcov_audit_kinds dwarfcov_process dwarfcov_messages
  PRIVATE LLVMObject LLVMTargetParser OpenSSL::Crypto)

add_executable(dwarfcov-unit unit_main.cpp)
set_target_properties(dwarfcov-unit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR})
target_link_libraries(dwarfcov-unit PRIVATE dwarfcov_unit_audits dwarfcov_metrics dwarfcov_process)
