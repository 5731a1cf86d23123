add_library(dwarfcov_audit_kinds STATIC kinds.cpp)
target_link_libraries(dwarfcov_audit_kinds PUBLIC dwarfcov_options dwarfcov_messages LLVMSupport)

# Adding up the audits of a run's units.
add_library(dwarfcov_audit_merge STATIC merge.cpp)
target_link_libraries(dwarfcov_audit_merge PUBLIC dwarfcov_metrics)

# Making them, inside the sandbox.
add_library(dwarfcov_unit_audits STATIC amdgpu.cpp unit_audits.cpp)
target_link_libraries(dwarfcov_unit_audits
  PUBLIC dwarfcov_audit_kinds dwarfcov_codegen dwarfcov_lint dwarfcov_metrics dwarfcov_process)
