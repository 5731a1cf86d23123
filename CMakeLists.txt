cmake_minimum_required(VERSION 3.25)
project(dwarfcov VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The plugin and the helper programs, which bin/dwarfcov finds relative to itself.
set(DWARFCOV_PRIVATE_DIR ${PROJECT_BINARY_DIR}/lib/dwarfcov)

option(DWARFCOV_TESTS "Build the tests" ON)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Sanitize.cmake)

# Or ccache would hand out precompiled headers that look out of date.
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")

# What every target of ours compiles with. Headers are included by their path from the root.
add_library(dwarfcov_own_options INTERFACE)
target_include_directories(dwarfcov_own_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(dwarfcov_own_options INTERFACE
  -Wall -Wextra -Werror -Wno-missing-designated-field-initializers)
add_library(dwarfcov_options INTERFACE)
target_link_libraries(dwarfcov_options INTERFACE dwarfcov_own_options llvm_headers)

# A folder uses only those before it. .ci/check_layout.py reads this line, and holds the code to it.
foreach(folder support proto schema toolchain passes metrics verify report server client)
  add_subdirectory(${folder})
endforeach()
include(cmake/Precompiled.cmake)
include(cmake/Install.cmake)

if(DWARFCOV_TESTS)
  add_subdirectory(tests)
endif()
