# The command, which `dwarfcov` links. It only hands over to the helper program.
add_library(dwarfcov_verify_command STATIC launch.cpp options.cpp)
target_link_libraries(dwarfcov_verify_command PUBLIC dwarfcov_command dwarfcov_process)

add_library(dwarfcov_verify STATIC
  builder.cpp
  check_generated.cpp
  check_user.cpp
  debug_info.cpp
  disposable_folder.cpp
  emulator.cpp
  evaluate.cpp
  executable.cpp
  expression.cpp
  frame.cpp
  generate.cpp
  history.cpp
  judge_generated.cpp
  judge_user.cpp
  layout.cpp
  mips_fpu.cpp
  mips_interpreter.cpp
  native.cpp
  print.cpp
  qemu.cpp
  reference.cpp
  render.cpp
  runtime.cpp
  scoreboard.cpp
  stack_value.cpp
  target.cpp
  tracee.cpp
  unwind_rules.cpp
  value_set.cpp
  variant_choice.cpp)
target_link_libraries(dwarfcov_verify
  PUBLIC dwarfcov_verify_command dwarfcov_messages
  PRIVATE dwarfcov_compile LLVMDebugInfoDWARF LLVMObject PkgConfig::unicorn Threads::Threads)

add_executable(dwarfcov-verify main.cpp)
set_target_properties(dwarfcov-verify PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR})
target_link_libraries(dwarfcov-verify PRIVATE dwarfcov_verify)
