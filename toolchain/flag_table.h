// What becomes of each compiler flag. A flag that is not in the table is refused.
#pragma once

#include <string_view>

namespace dwarfcov {

struct FlagRule {
  enum class Form {
    exact,
    /// The value is attached: -std=c11.
    prefix,
    /// The value is the next word: -mllvm -x.
    separate,
    /// -Idir or -I dir.
    either,
  };
  enum class Role {
    /// The flag is passed on. Its value is a plain word, which cannot name a file.
    option,
    macro,
    include_directory,
    /// A header, found from the working directory or along the search path.
    forced_include,
    /// Another file that the compiler reads, such as a profile.
    input_file,
    /// Decides the default search path, which the client works out and then spells in full.
    system_headers,
    language,
    target,
    precompiled_header,
    /// The flag is left out. If the rule has a reason, the run gets a note that gives it.
    dropped,
    refused,
  };

  std::string_view spelling;
  Form form;
  Role role;
  std::string_view reason = {};
};

/// The first rule that `word` matches, or null.
const FlagRule *find_flag_rule(std::string_view word);

} // namespace dwarfcov
