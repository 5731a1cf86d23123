# A compiler with faults put in on purpose, for the tests of explain and check-codegen.
add_library(faults SHARED faults.cpp)
target_link_libraries(faults PRIVATE dwarfcov_options LLVM)
target_compile_definitions(faults PRIVATE NDEBUG)
target_compile_options(faults PRIVATE -O0)

add_executable(faulty-clang faulty_clang.cpp)
target_compile_definitions(faulty-clang PRIVATE
  CLANG="${LLVM_TOOLS_BINARY_DIR}/clang" FAULTS="$<TARGET_FILE:faults>")
# The sandbox shows a compiler's shared libraries, and no other file beside it.
target_link_libraries(faulty-clang PRIVATE -Wl,--no-as-needed faults)
set_target_properties(faults faulty-clang PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
