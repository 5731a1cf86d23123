add_folder_library(toolchain dwarfcov_support dwarfcov_messages LLVMObject LLVMTargetParser)

add_executable(dwarfcov-flag-files flag_files_main.cpp)
set_target_properties(dwarfcov-flag-files PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dwarfcov-flag-files PRIVATE dwarfcov_toolchain)
file(MAKE_DIRECTORY ${DWARFCOV_PRIVATE_DIR}/flags)
add_custom_command(OUTPUT ${DWARFCOV_PRIVATE_DIR}/flags/best.cfg
  COMMAND dwarfcov-flag-files WORKING_DIRECTORY ${DWARFCOV_PRIVATE_DIR} DEPENDS dwarfcov-flag-files)
add_custom_target(dwarfcov-flags DEPENDS ${DWARFCOV_PRIVATE_DIR}/flags/best.cfg)
