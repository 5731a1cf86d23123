// Where dwarfcov keeps a user's files, by the XDG conventions.
#pragma once

#include <string>

namespace dwarfcov {

std::string default_database();
/// All in it may be deleted at any time.
std::string cache_directory();

} // namespace dwarfcov
