# The clang plugin. It links to nothing: the compiler that loads it has LLVM's symbols.
add_library(dwarfcov-passes MODULE
  assigned_lines.cpp
  fork.cpp
  machine/arithmetic.cpp
  machine/cells.cpp
  machine/effects.cpp
  machine/flow_graph.cpp
  machine/machine.cpp
  machine/numbering.cpp
  machine/opcodes.cpp
  machine/target.cpp
  machine/values.cpp
  plugin.cpp
  track.cpp
  trackers/best.cpp
  trackers/fold.cpp
  trackers/ladder.cpp
  trackers/location.cpp
  trackers/locator.cpp
  trackers/record_writer.cpp
  trackers/tracker.cpp
  variables/assignments.cpp
  variables/references.cpp
  variables/variables.cpp
)
target_link_libraries(dwarfcov-passes PRIVATE dwarfcov_options)
set_target_properties(dwarfcov-passes PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR}
  CXX_VISIBILITY_PRESET hidden)
# LLVM's headers must be read as its own release build read them.
target_compile_definitions(dwarfcov-passes PRIVATE NDEBUG)
