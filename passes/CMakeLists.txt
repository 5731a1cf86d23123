# The clang plugin. It links to nothing: the compiler that loads it has LLVM's symbols.
add_library(dwarfcov-passes MODULE
  assigned_lines.cpp
  aarch64/bitmask.cpp
  aarch64/constant_records.cpp
  aarch64/split_and.cpp
  amdgpu/divergence.cpp
  amdgpu/moves.cpp
  amdgpu/notebook.cpp
  amdgpu/pipeline.cpp
  amdgpu/records.cpp
  amdgpu/registers.cpp
  amdgpu/report.cpp
  amdgpu/return_address.cpp
  amdgpu/return_pair.cpp
  amdgpu/scalar_allocation.cpp
  audit/audits.cpp
  audit/code_trace.cpp
  audit/copies.cpp
  audit/declarations.cpp
  audit/judge.cpp
  audit/ledger.cpp
  audit/record_growth.cpp
  audit/register_values.cpp
  audit/sketch_ir.cpp
  audit/sketch_machine_code.cpp
  audit/watch_back_end.cpp
  audit/watch_optimizer.cpp
  fork.cpp
  machine/arithmetic.cpp
  machine/cells.cpp
  machine/effects.cpp
  machine/flow_graph.cpp
  machine/machine.cpp
  machine/numbering.cpp
  machine/opcodes.cpp
  machine/target.cpp
  machine/values.cpp
  optimizer_hooks.cpp
  plugin.cpp
  repairs/call_sites.cpp
  repairs/late_records.cpp
  repairs/notes.cpp
  repairs/repairs.cpp
  repairs/source_values.cpp
  repairs/steady.cpp
  repairs/withdrawals.cpp
  targets.cpp
  track.cpp
  trackers/best.cpp
  trackers/fold.cpp
  trackers/ladder.cpp
  trackers/location.cpp
  trackers/locator.cpp
  trackers/losses.cpp
  trackers/record_writer.cpp
  trackers/tracker.cpp
  variables/assignments.cpp
  variables/references.cpp
  variables/variables.cpp
)
target_link_libraries(dwarfcov-passes PRIVATE dwarfcov_options)
set_target_properties(dwarfcov-passes PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR}
  CXX_VISIBILITY_PRESET hidden)
# LLVM's headers must be read as its own release build read them.
target_compile_definitions(dwarfcov-passes PRIVATE NDEBUG)
