# The clang plugin. It links to nothing: the compiler that loads it has LLVM's symbols.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(dwarfcov-passes MODULE ${sources})
target_link_libraries(dwarfcov-passes PRIVATE dwarfcov_options)
set_target_properties(dwarfcov-passes PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR}
  CXX_VISIBILITY_PRESET hidden)
# LLVM's headers must be read as its own release build read them.
target_compile_definitions(dwarfcov-passes PRIVATE NDEBUG)
# Many of our files need these, on top of the headers in cmake/Precompiled.cmake.
target_precompile_headers(dwarfcov-passes PRIVATE
  <llvm/CodeGen/TargetLowering.h> <llvm/CodeGen/TargetPassConfig.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/PassInstrumentation.h> <llvm/Support/JSON.h>)
