# Apart from the rest of metrics/, because the disassemblers are large.
add_library(dwarfcov_codegen STATIC
  contents.cpp
  difference.cpp
  disassembler.cpp
  divergence.cpp)
target_link_libraries(dwarfcov_codegen PUBLIC dwarfcov_metrics PRIVATE dwarfcov_disassembler)
