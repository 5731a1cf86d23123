// Where dwarfcov keeps a user's files, by the XDG conventions.
#pragma once

#include <string>

namespace dwarfcov {

/// Returns `given`, or the user's own database if that is empty.
std::string database_or_default(const std::string &given);
std::string user_settings_file();
/// Returns the directory for caches. Anything in it may be deleted at any time.
std::string cache_directory();

} // namespace dwarfcov
