add_folder_library(client
  dwarfcov_http dwarfcov_server CLI11::CLI11 tomlplusplus::tomlplusplus PkgConfig::dw LLVMAsmParser)
# Only recording calls their digests, and so the linker can leave OpenSSL out of bin/dwarfcov.
set_source_files_properties(sources/identity.cpp sources/work_tree.cpp
  PROPERTIES COMPILE_OPTIONS -ffunction-sections)

# A sanitizer's tree takes lib/dwarfcov from the plain build, so there bin/dwarfcov does it all.
if(DWARFCOV_SANITIZE)
  add_executable(dwarfcov main.cpp)
else()
  add_executable(dwarfcov front_main.cpp)
  add_helper_program(whole main.cpp dwarfcov_client)
  set_target_properties(dwarfcov-whole PROPERTIES OUTPUT_NAME dwarfcov)
  add_dependencies(dwarfcov dwarfcov-whole)
  install(TARGETS dwarfcov-whole DESTINATION lib/dwarfcov)
endif()
target_link_libraries(dwarfcov PRIVATE dwarfcov_client)
add_dependencies(dwarfcov dwarfcov-helpers dwarfcov-flags)

add_helper_program(lint lint_main.cpp dwarfcov_metrics)
add_helper_program(verify verify_main.cpp dwarfcov_client dwarfcov_verify)
# It starts once for each unit, so it loads no library but libc.
add_helper_program(trace trace_main.cpp dwarfcov_options -static-libstdc++ -static-libgcc)
