add_library(dwarfcov_command STATIC command.cpp)
target_compile_definitions(dwarfcov_command PRIVATE DWARFCOV_VERSION="${PROJECT_VERSION}")
target_link_libraries(dwarfcov_command PUBLIC dwarfcov_options LLVMSupport PRIVATE CLI11::CLI11)

add_subdirectory(verify)

add_executable(dwarfcov
  main.cpp
  plugin_path.cpp)
target_link_libraries(dwarfcov PRIVATE dwarfcov_command dwarfcov_process)
target_link_libraries(dwarfcov PRIVATE dwarfcov_verify_command)
add_dependencies(dwarfcov dwarfcov-verify)
