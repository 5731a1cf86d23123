#pragma once

#include <span>

namespace dwarfcov {

/// The format that the first script creates.
constexpr size_t first_format = 2;

/// The SQL scripts of this folder, in order. Each later one migrates to the next format.
std::span<const char *const> migrations();

inline size_t current_format() { return first_format + migrations().size() - 1; }

} // namespace dwarfcov
