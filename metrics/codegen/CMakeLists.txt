# Apart from the rest of metrics/, because the disassemblers are large.
add_library(dwarfcov_codegen STATIC
  contents.cpp
  difference.cpp
  disassembler.cpp
  divergence.cpp)
llvm_map_components_to_libnames(disassemblers
  AllTargetsDescs AllTargetsDisassemblers AllTargetsInfos)
target_link_libraries(dwarfcov_codegen PUBLIC dwarfcov_metrics PRIVATE LLVMObject ${disassemblers})
