// Where our own files are: PREFIX/bin/dwarfcov finds the rest in PREFIX/lib/dwarfcov.
#pragma once

#include <string>
#include <string_view>

namespace dwarfcov {

/// What a compiler is given to load. It loads the plugin_build_file that fits that compiler.
constexpr std::string_view plugin_file = "libdwarfcov-passes.so";
constexpr std::string_view plugin_compilers = "clang 21 or 22";
constexpr std::string_view unit_program_file = "dwarfcov-unit";
constexpr std::string_view trace_program_file = "dwarfcov-trace";

/// `llvm_version` is such as "22.1". LLVM keeps its ABI between releases that share those numbers.
inline std::string plugin_build_file(const std::string &llvm_version) {
  return "passes-llvm-" + llvm_version + ".so";
}

/// The absolute path of `name` in PREFIX/lib/dwarfcov, from a program in either directory.
std::string private_file(std::string_view name);

} // namespace dwarfcov
