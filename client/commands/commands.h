// Each function adds a command to `dwarfcov`, and most are in the file of that command's name.
#pragma once

#include "client/cli/command.h"

namespace dwarfcov {

void add_measure(Command program);
void add_analyze(Command program);
void add_show(Command program);
void add_trend(Command program);
void add_compare(Command program);
void add_ci(Command program);
void add_save(Command program);
void add_backfill(Command program);
void add_bisect(Command program);
void add_explain(Command program);
void add_check_codegen(Command program);
void add_serve(Command program);
void add_worker(Command program);
void add_token(Command program);
void add_visibility(Command program);
void add_backup_and_restore(Command program);
void add_expire(Command program);
void add_delete_and_rename(Command program);
void add_doctor(Command program);
void add_flags(Command program);
void add_lint(Command program);
void add_verify(Command program);
void add_reduce(Command program);

} // namespace dwarfcov
