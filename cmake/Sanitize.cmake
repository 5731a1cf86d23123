# The trees of tests/sanitize. They take the plugin and the helper programs from the plain build:
# clang cannot load an instrumented plugin, and a sanitizer needs the /proc and the address space
# that the sandbox denies.

set(DWARFCOV_SANITIZE "" CACHE STRING "What to pass to -fsanitize")

if(DWARFCOV_SANITIZE)
  add_compile_options(-fsanitize=${DWARFCOV_SANITIZE} -gline-tables-only -fno-omit-frame-pointer)
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
  add_link_options(-fsanitize=${DWARFCOV_SANITIZE})
  add_custom_target(dwarfcov-helpers
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/build/lib/dwarfcov
            ${DWARFCOV_PRIVATE_DIR})
else()
  add_custom_target(dwarfcov-helpers)
  add_dependencies(dwarfcov-helpers
    dwarfcov-passes dwarfcov-unit dwarfcov-lint dwarfcov-trace dwarfcov-verify)
endif()
