# Starting compilers. Apart from the rest, because the helper programs need nothing else.
add_library(dwarfcov_process STATIC
  installation.cpp
  process.cpp
  variants.cpp)
target_link_libraries(dwarfcov_process PUBLIC dwarfcov_options LLVMSupport)
