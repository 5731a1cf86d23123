#include "client/commands/commands.h"

int main(int argc, char **argv) {
  using namespace dwarfcov;
  return run_command_line(argc, argv, [](Command program) {
    add_measure(program);
    add_analyze(program);
    add_show(program);
    add_trend(program);
    add_compare(program);
    add_ci(program);
    add_save(program);
    add_backfill(program);
    add_bisect(program);
    add_explain(program);
    add_check_codegen(program);
    add_lint(program);
    add_verify(program);
    add_reduce(program);
    add_flags(program);
    add_serve(program);
    add_worker(program);
    add_token(program);
    add_visibility(program);
    add_backup_and_restore(program);
    add_expire(program);
    add_delete_and_rename(program);
    add_doctor(program);
    program.add_manual_and_completions();
  });
}
