add_unit_suite(verify SOURCES verify_test.cpp LIBRARIES dwarfcov_verify LLVMDebugInfoDWARF)

# The tests in tests/e2e/verify/ load this plugin.
add_library(lying-plugin MODULE lying_plugin.cpp)
target_link_libraries(lying-plugin PRIVATE dwarfcov_options)
target_compile_definitions(lying-plugin PRIVATE NDEBUG)
target_compile_options(lying-plugin PRIVATE -O0)
set_target_properties(lying-plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
