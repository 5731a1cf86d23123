# Apart from the rest of metrics/, because LLVM's disassemblers are large and slow to load.
add_library(dwarfcov_disassembler STATIC ../object/disassembler.cpp)
llvm_map_components_to_libnames(disassemblers
  AllTargetsDescs AllTargetsDisassemblers AllTargetsInfos)
target_link_libraries(dwarfcov_disassembler PUBLIC dwarfcov_options LLVMObject ${disassemblers})

add_library(dwarfcov_lint STATIC
  expression_check.cpp
  lint.cpp
  machine_code.cpp
  unit_linter.cpp)
target_link_libraries(dwarfcov_lint PUBLIC dwarfcov_metrics PRIVATE dwarfcov_disassembler)
target_compile_definitions(dwarfcov_lint PRIVATE $<$<CONFIG:Release>:NDEBUG>)
