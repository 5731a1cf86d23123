add_unit_suite(bitmask SOURCES bitmask_test.cpp ${PROJECT_SOURCE_DIR}/passes/arch/aarch64/bitmask.cpp)
