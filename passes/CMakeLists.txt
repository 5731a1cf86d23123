# The clang plugin, once for each version of LLVM. It links to nothing: the compiler that loads it
# has LLVM's symbols. So a version needs only its headers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

function(add_plugin_build version headers)
  set(target passes-llvm-${version})
  add_library(${target} MODULE ${sources})
  target_link_libraries(${target} PRIVATE dwarfcov_own_options)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  set_target_properties(${target} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR} CXX_VISIBILITY_PRESET hidden)
  # LLVM's headers must be read as its own release build read them.
  target_compile_definitions(${target} PRIVATE NDEBUG ${ARGN})
  target_precompile_headers(${target} PRIVATE ${common_headers}
    <llvm/CodeGen/MachineFrameInfo.h> <llvm/CodeGen/MachineFunction.h>
    <llvm/CodeGen/MachineRegisterInfo.h> <llvm/CodeGen/TargetInstrInfo.h>
    <llvm/CodeGen/TargetLowering.h> <llvm/CodeGen/TargetPassConfig.h>
    <llvm/CodeGen/TargetSubtargetInfo.h> <llvm/IR/DebugInfoMetadata.h> <llvm/IR/IntrinsicInst.h>
    <llvm/IR/Module.h> <llvm/IR/PassInstrumentation.h> <llvm/Support/JSON.h>)
  add_dependencies(dwarfcov-passes ${target})
  install(TARGETS ${target} DESTINATION lib/dwarfcov)
endfunction()

add_plugin_build(22.1 "${LLVM_INCLUDE_DIRS}")

set(DWARFCOV_LLVM_21 "" CACHE PATH "An installation of LLVM 21, to build the plugin for it too")
if(DWARFCOV_LLVM_21)
  if(NOT EXISTS ${DWARFCOV_LLVM_21}/include/llvm/Passes/PassPlugin.h)
    message(FATAL_ERROR "DWARFCOV_LLVM_21: ${DWARFCOV_LLVM_21}/include lacks LLVM 21's headers")
  endif()
  add_plugin_build(21.1 ${DWARFCOV_LLVM_21}/include EXPERIMENTAL_KEY_INSTRUCTIONS)
  # Or the linter would check each file twice.
  set_target_properties(passes-llvm-21.1 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
