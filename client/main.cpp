#include "client/commands.h"

int main(int argc, char **argv) {
  using namespace dwarfcov;
  return run_command_line(argc, argv, [](Command program) {
    add_plugin_path(program);
    add_verify(program);
  });
}
