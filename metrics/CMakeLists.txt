# The disassemblers are large and slow to load. Only the helper programs use more than ARM's.
llvm_map_components_to_libnames(disassemblers
  AllTargetsDescs AllTargetsDisassemblers AllTargetsInfos)
add_folder_library(metrics
  dwarfcov_toolchain LLVMObject LLVMDemangle PkgConfig::deflate PkgConfig::isal ${disassemblers})
# LLVM's and protobuf's headers check every index otherwise, in the reader's innermost loops.
target_compile_definitions(dwarfcov_metrics PRIVATE $<$<CONFIG:Release>:NDEBUG>)
