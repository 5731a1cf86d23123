find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

add_custom_target(unit-tests)

# add_unit_suite(NAME SOURCES file... LIBRARIES target...) builds tests/unit/NAME_test, and
# tests/run runs every such program.
function(add_unit_suite name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/unit)
  add_dependencies(unit-tests ${name}_test)
  # Optimizing tests costs more time than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE
    dwarfcov_options GTest::gmock GTest::gtest_main rapidcheck ${arg_LIBRARIES})
endfunction()

add_executable(stand-in-worker bench/stand_in_worker.cpp)
set_target_properties(stand-in-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(stand-in-worker PRIVATE dwarfcov_server)
target_precompile_headers(stand-in-worker REUSE_FROM dwarfcov_stubs)

add_subdirectory(fuzz)
add_subdirectory(faults)
add_subdirectory(lit)
add_subdirectory(unit/metrics)
add_subdirectory(unit/server)
add_subdirectory(unit/verify)
add_subdirectory(unit/targets)
