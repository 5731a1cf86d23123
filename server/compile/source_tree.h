// Checks that the files of a submission form a tree that we can safely recreate.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "server/compile/layout.h"

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Resolves `path` against the source root. Fails if it could lead out of the tree.
llvm::Expected<std::string> checked_path(const std::string &path, const Layout &layout);

/// Copies the roots, files and directories of `sources` into `plan`, with absolute paths.
llvm::Error plan_files(const v1::Sources &sources, v1::Plan &plan);

/// Copies the links and directories of `given` into `unit`, with absolute paths.
llvm::Error plan_links_and_directories(const v1::Unit &given, const Layout &layout,
                                       v1::PlannedUnit &unit);

/// The planner has checked the paths, but a stored plan may come from a stranger's database.
llvm::Error check_planned_paths(const v1::Plan &plan, const v1::PlannedUnit &unit);

inline Layout layout_of(const v1::Plan &plan) { return {plan.source_root(), plan.build_root()}; }

std::vector<const v1::File *> files_of(const v1::Plan &plan, const v1::PlannedUnit &unit);

/// Returns `plan` with no other unit, and with only the files that `unit` sees.
v1::Plan plan_for_unit(const v1::Plan &plan, const v1::PlannedUnit &unit);

} // namespace dwarfcov
