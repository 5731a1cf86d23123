// Reduces the flags of a real build to those that decide the code and are safe to pass on.
//
//   -O2 -Werror -MD -MF a.d -I ../inc -flto -o a.o   ->   -O2 -I/p/inc   and a note on -flto
//
// The client does this to find a unit's headers, and the server again, since it trusts no client.
#pragma once

#include "toolchain/flag_table.h"

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

enum class Language { other, c, cxx, opencl, ir };

Language language_of_file(std::string_view path);
/// Returns the language's name as -x spells it.
std::string language_name(Language language);

/// Whether `name` is how a clang or gcc is called, such as aarch64-linux-gnu-gcc-12.
bool is_compiler_name(llvm::StringRef name);

struct Flag {
  const FlagRule *rule = nullptr;
  /// A value that is a path is absolute, except for a forced include that was given relative.
  std::string value;
  /// Whether the flag came through -Xclang.
  bool for_front_end = false;

  bool names_path() const;
  std::vector<std::string> words() const;
};

struct Flags {
  std::vector<Flag> flags;
  /// The language that -x names, if it is given.
  std::optional<Language> language;
  std::string target;
  /// The words that are not flags.
  std::vector<std::string> inputs;
  std::vector<std::string> precompiled_headers;
  std::vector<std::string> notes;
};

/// Only the disk can tell where "link/.." leads, so the client keeps the ".." to ask it.
enum class DotDots { remove, keep };

/// Applies the table of flags to `words`. Relative paths are taken from `directory`.
llvm::Expected<Flags> parse_flags(const std::vector<std::string> &words,
                                  const std::string &directory, DotDots dot_dots = DotDots::remove);

/// Adds -O2 and -g where they are missing. Fails if the flags ask for no variables, as -g0 does.
llvm::Error require_debug_info(Flags &flags);

} // namespace dwarfcov
