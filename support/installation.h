// Where our own files are: PREFIX/bin/dwarfcov finds the rest in PREFIX/lib/dwarfcov.
#pragma once

#include <string>
#include <string_view>

namespace dwarfcov {

constexpr std::string_view plugin_file = "libdwarfcov-passes.so";
constexpr std::string_view unit_program_file = "dwarfcov-unit";
constexpr std::string_view trace_program_file = "dwarfcov-trace";

/// The absolute path of `name` in PREFIX/lib/dwarfcov, from a program in either directory.
std::string private_file(std::string_view name);

} // namespace dwarfcov
