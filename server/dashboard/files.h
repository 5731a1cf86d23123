// The dashboard's files, embedded at build time.
#pragma once

#include <string_view>

namespace dwarfcov::dashboard {

std::string_view page();
std::string_view script();
std::string_view style();
std::string_view icon();

} // namespace dwarfcov::dashboard
