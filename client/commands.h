// Every command, each in the file of its name.
#pragma once

#include "client/command.h"

namespace dwarfcov {

void add_plugin_path(Command program);
void add_verify(Command program);

} // namespace dwarfcov
