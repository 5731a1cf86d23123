// Where dwarfcov keeps a user's files, by the XDG conventions.
#pragma once

#include <string>

namespace dwarfcov {

/// `given`, or the user's own database if that is empty.
std::string database_or_default(const std::string &given);
std::string user_settings_file();
/// All in it may be deleted at any time.
std::string cache_directory();

} // namespace dwarfcov
