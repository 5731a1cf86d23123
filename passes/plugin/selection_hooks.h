// Where `best` corrects records in the back end's IR passes, and around instruction selection.
#pragma once

#include "passes/plugin/pipeline.h"

namespace dwarfcov {

/// A variant's own passes go between these two.
void add_ir_corrections(Pipeline &pipeline);
void add_selection_watch(Pipeline &pipeline);
void add_branch_watches(Pipeline &pipeline);

} // namespace dwarfcov
