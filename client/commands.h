// Every command, each in the file of its name.
#pragma once

#include "client/command.h"

namespace dwarfcov {

void add_plugin_path(Command program);

} // namespace dwarfcov
