add_library(dwarfcov_metrics STATIC
  analyze.cpp
  assigned_lines.cpp
  compare.cpp
  dwarf/abbreviations.cpp
  dwarf/body_reader.cpp
  dwarf/debug_file.cpp
  dwarf/debug_info.cpp
  dwarf/declarations.cpp
  dwarf/expression.cpp
  dwarf/function_index.cpp
  dwarf/line_table.cpp
  dwarf/lists.cpp
  dwarf/type_layouts.cpp
  dwarf/unit.cpp
  entry_values.cpp
  file_names.cpp
  filter.cpp
  listings.cpp
  losses.cpp
  measure.cpp
  object/code_digest.cpp
  object/code_map.cpp
  object/elf_checks.cpp
  object/input.cpp
  object/locate.cpp
  object/relocate.cpp
  object/sections.cpp
  object/wasm_file.cpp
  object/wasm_module.cpp
  object_reader.cpp
  own_stops.cpp
  packed_lines.cpp
  parallel.cpp
  peer/count.cpp
  peer/json.cpp
  place.cpp
  registers.cpp
  run_report.cpp
  scope_union.cpp
  scorer.cpp
  tally.cpp
  unit_tables.cpp)
target_link_libraries(dwarfcov_metrics
  PUBLIC dwarfcov_options dwarfcov_messages LLVMSupport
  PRIVATE LLVMDebugInfoDWARFLowLevel LLVMDemangle LLVMObject PkgConfig::deflate PkgConfig::zstd Threads::Threads)
# LLVM's and protobuf's headers check every index otherwise, in the reader's innermost loops.
target_compile_definitions(dwarfcov_metrics PRIVATE $<$<CONFIG:Release>:NDEBUG>)

# Apart from the rest, because LLVM's disassemblers are large and slow to load.
add_library(dwarfcov_disassembler STATIC object/disassembler.cpp)
llvm_map_components_to_libnames(disassemblers
  AllTargetsDescs AllTargetsDisassemblers AllTargetsInfos)
target_link_libraries(dwarfcov_disassembler PUBLIC dwarfcov_options LLVMObject ${disassemblers})

add_subdirectory(codegen)
add_subdirectory(lint)
