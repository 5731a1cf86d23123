# The reference that tests/e2e holds the reader to.
add_executable(die_walk die_walk.cpp)
set_target_properties(die_walk PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(die_walk PRIVATE dwarfcov_options LLVMDebugInfoDWARF)

add_unit_suite(metrics
  SOURCES abi_test.cpp gate_test.cpp metrics_test.cpp operation_test.cpp streamed_section_test.cpp
  LIBRARIES dwarfcov_report)
