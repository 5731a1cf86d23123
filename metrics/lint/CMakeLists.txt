add_library(dwarfcov_lint STATIC
  expression_check.cpp
  lint.cpp
  machine_code.cpp
  unit_linter.cpp)
target_link_libraries(dwarfcov_lint PUBLIC dwarfcov_metrics PRIVATE dwarfcov_disassembler)
target_compile_definitions(dwarfcov_lint PRIVATE $<$<CONFIG:Release>:NDEBUG>)
