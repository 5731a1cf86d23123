#pragma once

#include <span>

namespace dwarfcov {

/// The SQL files of this folder, in order. A database of format N has had the first N applied.
std::span<const char *const> migrations();

} // namespace dwarfcov
