// The jobs in the database: one for each unit that a running run still lacks.
//
// A job is deleted in the transaction that stores its result, so a crash at any moment leaves it
// either done or still to do, and a job that is done twice counts once.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "server/store/units.h"
#include "toolchain/toolchain.h"

namespace dwarfcov {

/// Gives `run` the units of `plan` that earlier runs have compiled, and queues the others.
void enqueue_plan(Transaction &tx, int64_t run, const v1::Plan &plan);

/// After an upgrade of dwarfcov, starts the run over, so that no result mixes two builds. If the
/// compiler or the metrics have changed too, it fails the run instead, and returns false.
bool restart_with_build(Transaction &tx, int64_t run, v1::Plan &plan, const Toolchain &toolchain);

std::vector<int64_t> runs_with_plans(Transaction &tx);
/// Returns nothing if the run has ended, or its plan is damaged.
std::optional<v1::Plan> load_plan(Transaction &tx, int64_t run);
/// Returns the positions, among the plan's units, of the jobs that are left.
std::vector<int64_t> pending_jobs(Transaction &tx, int64_t run);
bool has_job(Transaction &tx, int64_t run, int64_t position);
/// Counts the unfinished jobs of all runs.
size_t count_jobs(Transaction &tx);

UnitRecord make_unit_record(const v1::Plan &plan, const v1::PlannedUnit &unit,
                            const v1::JobOutput &output);

/// Replaces the job by its result, or by a stored unit with the same key. Returns false, having
/// done nothing, if the job is gone.
bool finish_job(Transaction &tx, int64_t run, int64_t position, const UnitRecord &unit);
/// Finishes the job only if a unit with `key` is stored. Returns whether it did.
bool reuse_for_job(Transaction &tx, int64_t run, int64_t position, const std::string &key);

} // namespace dwarfcov
