#include "toolchain/flags.h"

#include "support/files.h"
#include "support/limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

namespace dwarfcov {
namespace {

using Form = FlagRule::Form;
using Role = FlagRule::Role;

struct Word {
  std::string text;
  bool for_front_end = false;
};

/// Takes off the wrappers that hand flags to the preprocessor or to clang's front end.
std::vector<Word> unwrap(const std::vector<std::string> &words) {
  std::vector<Word> result;
  for (size_t i = 0; i < words.size(); ++i) {
    llvm::StringRef word = words[i];
    if ((word == "-Xclang" || word == "-Xpreprocessor") && i + 1 < words.size()) {
      result.push_back({words[++i], word == "-Xclang"});
    } else if (word == "-Xassembler" && i + 1 < words.size()) {
      result.push_back({"-Wa," + words[++i]});
    } else if (word.consume_front("-Wp,")) {
      if (!word.starts_with("-M")) // Here -MD takes a file.
        for (llvm::StringRef part : llvm::split(word, ','))
          result.push_back({part.str()});
    } else if (!word.empty()) {
      result.push_back({word.str()});
    }
  }
  return result;
}

llvm::Error refuse(const llvm::Twine &flag, const llvm::Twine &reason) {
  return llvm::createStringError("the flag '" + flag + "' is not allowed: " + reason);
}

/// The compiler reads a word that starts with '@' as a file of further flags, and its driver
/// turns many a value into a word of its own.
llvm::Error check_value(const Flag &flag) {
  llvm::StringRef value = flag.value;
  std::string spelled = llvm::join(flag.words(), " ");
  if (value.contains('\0'))
    return refuse(spelled.c_str(), "it holds a NUL character");
  if (value.starts_with("@") || (flag.rule->role == Role::option && value.contains('@')))
    return refuse(spelled, "'@' would name a file of further flags");
  if (flag.rule->role != Role::option)
    return llvm::Error::success();
  if (value.contains('/'))
    return refuse(spelled, "it names a path");
  // clang also takes -mllvm=OPTION, which the table sees as one of the -m family.
  if (flag.rule->spelling == "-m" && value.starts_with("llvm"))
    return refuse(spelled, "write it as two words, -mllvm OPTION");
  llvm::StringRef name = value.ltrim('-');
  if (flag.rule->spelling == "-mllvm" && (name.starts_with("dwarfcov") || name.starts_with("load")))
    return refuse(spelled, "it would change the plugins");
  return llvm::Error::success();
}

llvm::Error add_flag(Flag flag, const std::string &directory, DotDots dot_dots, Flags &result) {
  const FlagRule &rule = *flag.rule;
  std::string spelled = llvm::join(flag.words(), " ");
  if (rule.role == Role::refused)
    return refuse(spelled, rule.reason);
  if (rule.role == Role::dropped) {
    if (!rule.reason.empty())
      result.notes.push_back(spelled + " is left out: " + std::string(rule.reason));
    return llvm::Error::success();
  }
  if (llvm::Error error = check_value(flag))
    return error;

  switch (rule.role) {
  case Role::language:
    result.language = llvm::StringSwitch<std::optional<Language>>(flag.value)
                          .Case("c", Language::c)
                          .Case("c++", Language::cxx)
                          .Case("cl", Language::opencl)
                          .Case("ir", Language::ir)
                          .Case("none", std::nullopt)
                          .Default(Language::other);
    break;
  case Role::target:
    result.target = flag.value;
    break;
  case Role::precompiled_header:
    result.precompiled_headers.push_back(absolute_from(directory, flag.value));
    break;
  default:
    if (flag.names_path() || rule.role == Role::include_directory || rule.role == Role::input_file)
      flag.value = dot_dots == DotDots::keep
                       ? (std::filesystem::path(directory) / flag.value).string()
                       : absolute_from(directory, flag.value);
    if (rule.spelling == "-m" && flag.value.ends_with("=native"))
      result.notes.push_back(spelled + " means the processor of the machine that compiles");
    flag.for_front_end &= rule.role == Role::option;
    result.flags.push_back(std::move(flag));
  }
  return llvm::Error::success();
}

} // namespace

Language language_of_file(std::string_view path) {
  llvm::StringRef extension = llvm::sys::path::extension(path);
  if (extension == ".c")
    return Language::c;
  if (extension.equals_insensitive(".ll") || extension.equals_insensitive(".bc"))
    return Language::ir;
  if (extension == ".cl")
    return Language::opencl;
  return llvm::is_contained({".c", ".cc", ".cp", ".cpp", ".cxx", ".c++"}, extension.lower())
             ? Language::cxx
             : Language::other;
}

std::string language_name(Language language) {
  return language == Language::cxx      ? "c++"
         : language == Language::opencl ? "cl"
         : language == Language::ir     ? "ir"
                                        : "c";
}

bool is_compiler_name(llvm::StringRef name) {
  return llvm::Regex(R"(^([A-Za-z0-9_.]+-)*(clang|clang\+\+|gcc|g\+\+|cc|c\+\+)(-[0-9.]+)?$)")
      .match(name);
}

bool Flag::names_path() const {
  return (rule->role == Role::include_directory || rule->role == Role::input_file ||
          rule->role == Role::forced_include) &&
         value.starts_with('/');
}

std::vector<std::string> Flag::words() const {
  std::vector<std::string> plain = {std::string(rule->spelling)};
  if (rule->form == Form::separate || (rule->form == Form::either && rule->spelling.size() > 2))
    plain.push_back(value);
  else
    plain.back() += value;
  if (!for_front_end)
    return plain;
  std::vector<std::string> wrapped;
  for (const std::string &word : plain)
    wrapped.insert(wrapped.end(), {"-Xclang", word});
  return wrapped;
}

llvm::Expected<Flags> parse_flags(const std::vector<std::string> &given,
                                  const std::string &directory, DotDots dot_dots) {
  if (llvm::Error error = limits::check(given.size(), limits::flags_per_unit, "flags"))
    return error;
  std::vector<Word> words = unwrap(given);
  Flags result;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string &word = words[i].text;
    if (!word.starts_with('-') && !word.starts_with('@')) {
      result.inputs.push_back(word);
      continue;
    }
    const FlagRule *rule = find_flag_rule(word);
    if (!rule)
      return refuse(word, word.starts_with('@') ? "only the client can read a file of flags"
                                                : "it is not in the table of known flags");
    Flag flag{rule, word.substr(rule->spelling.size()), words[i].for_front_end};
    if (rule->form == Form::separate || (rule->form == Form::either && flag.value.empty())) {
      if (rule->role == Role::refused)
        return refuse(word, rule->reason);
      if (++i == words.size())
        return llvm::createStringError("the flag '" + word + "' lacks its value");
      flag.value = words[i].text;
    }
    if (llvm::Error error = add_flag(std::move(flag), directory, dot_dots, result))
      return error;
  }
  return result;
}

llvm::Error require_debug_info(Flags &flags) {
  const Flag *level = nullptr;
  bool optimizes = false;
  for (const Flag &flag : flags.flags) {
    optimizes |= flag.rule->spelling == "-O";
    llvm::StringRef value = flag.value;
    value.consume_front("gdb");
    if (flag.rule->spelling == "-g" &&
        llvm::is_contained({"", "0", "1", "2", "3", "mlt", "line-tables-only",
                            "line-directives-only", "dwarf", "dwarf-2", "dwarf-3", "dwarf-4",
                            "dwarf-5"},
                           value))
      level = &flag;
  }
  if (level && (level->value.ends_with('0') || level->value.ends_with('1') ||
                level->value == "mlt" || level->value.starts_with("line-")))
    return llvm::createStringError("-g" + level->value +
                                   " leaves no variables in the debug info; remove it, or add -g");
  if (!level)
    flags.flags.insert(flags.flags.begin(), {.rule = find_flag_rule("-g")});
  if (!optimizes) {
    flags.flags.insert(flags.flags.begin(), {find_flag_rule("-O"), "2"});
    flags.notes.emplace_back("-O2 is added where the flags name no optimization level");
  }
  return llvm::Error::success();
}

} // namespace dwarfcov
