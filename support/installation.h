// Where our own files are: PREFIX/bin/dwarfcov finds the rest in PREFIX/lib/dwarfcov.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace dwarfcov {

/// What a compiler is given to load. It loads the plugin_build_file that fits that compiler.
constexpr std::string_view plugin_file = "libdwarfcov-passes.so";
constexpr std::string_view unit_program_file = "dwarfcov-unit";
constexpr std::string_view trace_program_file = "dwarfcov-trace";

/// The versions of LLVM that the plugin is for, newest first; every installation has the first.
/// LLVM keeps its ABI between releases that share these two numbers.
constexpr std::array<std::string_view, 2> plugin_llvm_versions = {"22.1", "21.1"};
constexpr std::string_view plugin_compilers = "clang 21 or 22";

inline std::string plugin_build_file(std::string_view llvm_version) {
  return "passes-llvm-" + std::string(llvm_version) + ".so";
}

/// Such as "clang-22", for "22.1".
inline std::string clang_name(std::string_view llvm_version) {
  return "clang-" + std::string(llvm_version.substr(0, llvm_version.find('.')));
}

/// A program of the system, and the Debian package that has it.
struct SystemProgram {
  const char *name;
  const char *package;
};

constexpr SystemProgram source_formatter = {"clang-format-22", "clang-format-22"};
constexpr std::array<SystemProgram, 4> programs_of_reduce = {
    {{"cvise", "cvise"}, source_formatter, {"gdb", "gdb"}, {"awk", "mawk"}}};

/// The running program, whatever name it was started by.
std::string own_program();

/// The absolute path of `name` in PREFIX/lib/dwarfcov, from a program in either directory.
std::string private_file(std::string_view name);

} // namespace dwarfcov
