// Adds to the worst losses of a comparison what it takes to mend them: the text of the lines on
// which each variable was lost, and the pass that took it.
//
// The verdict stands without these, so a failure here only leaves them out.
#pragma once

#include "client/connection/measuring.h"

namespace dwarfcov {

/// Takes the text from the head's run, or from the files below `source_root` if that is given.
void add_lost_lines_text(v1::CompareResponse &response, Connection &connection,
                         const std::string &source_root);

/// Compiles the units of those losses once more, with the audit `explain`, if the toolchain made
/// them and loads the plugin.
void add_guilty_passes(v1::CompareResponse &response, MeasureCommandOptions options,
                       Measurement &measured, const std::stop_token &stop);

} // namespace dwarfcov
