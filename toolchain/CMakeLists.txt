set(built_apart loader)
add_folder_library(toolchain dwarfcov_support dwarfcov_messages LLVMObject LLVMTargetParser)

add_library(dwarfcov-passes MODULE loader/loader.cpp)
target_link_libraries(dwarfcov-passes PRIVATE dwarfcov_own_options)
target_include_directories(dwarfcov-passes PRIVATE ${PROJECT_BINARY_DIR})
set_target_properties(dwarfcov-passes PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR} CXX_VISIBILITY_PRESET hidden)

add_executable(dwarfcov-flag-files flag_files_main.cpp)
set_target_properties(dwarfcov-flag-files PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dwarfcov-flag-files PRIVATE dwarfcov_toolchain)
file(MAKE_DIRECTORY ${DWARFCOV_PRIVATE_DIR}/flags)
add_custom_command(OUTPUT ${DWARFCOV_PRIVATE_DIR}/flags/best.cfg
  COMMAND dwarfcov-flag-files WORKING_DIRECTORY ${DWARFCOV_PRIVATE_DIR} DEPENDS dwarfcov-flag-files)
add_custom_target(dwarfcov-flags DEPENDS ${DWARFCOV_PRIVATE_DIR}/flags/best.cfg)
