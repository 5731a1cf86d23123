add_folder_library(client
  dwarfcov_http dwarfcov_server CLI11::CLI11 tomlplusplus::tomlplusplus PkgConfig::dw LLVMAsmParser)

add_executable(dwarfcov main.cpp)
target_link_libraries(dwarfcov PRIVATE dwarfcov_client)
add_dependencies(dwarfcov dwarfcov-helpers dwarfcov-flags)

add_helper_program(lint lint_main.cpp dwarfcov_metrics)
add_helper_program(verify verify_main.cpp dwarfcov_client dwarfcov_verify)
# It starts once for each unit, so it loads no library but libc.
add_helper_program(trace trace_main.cpp dwarfcov_options -static-libstdc++ -static-libgcc)
