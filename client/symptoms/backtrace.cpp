#include "client/symptoms/backtrace.h"

#include "client/symptoms/core_file.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/flags.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

std::string from_here(const std::string &path) {
  std::string here = fs::current_path();
  std::string shown =
      is_within(path, here) ? fs::path(path).lexically_relative(here).string() : path;
  return shown.starts_with('-') ? "./" + shown : shown;
}

/// Make runs the compiler in a folder below that of the compilation database.
std::string build_directory_of(fs::path directory) {
  for (std::error_code ignored; directory.has_relative_path(); directory = directory.parent_path())
    if (fs::is_regular_file(directory / "compile_commands.json", ignored))
      return directory;
  return "";
}

/// Returns the words that name the frame's source to `explain`, or none if it is not at hand.
std::vector<std::string> source_words(const LocatedFrame &located, const std::string &source_root) {
  // Under LTO, a unit also has functions of other sources.
  for (const std::string &file :
       {absolute_from(source_root, located.defining_file), absolute_from("/", located.unit)}) {
    if (std::error_code ignored;
        language_of_file(file) == Language::other || !fs::is_regular_file(file, ignored))
      continue;
    if (std::string build = build_directory_of(located.directory); !build.empty())
      // A source that another includes is not in the database.
      return {"-p", from_here(build),
              from_here(located.frame.is_inlined() && fs::exists(located.unit)
                            ? absolute_from("/", located.unit)
                            : file)};
    return {from_here(file)};
  }
  return {};
}

v1::Backtrace with_commands(std::vector<LocatedFrame> frames, const AnalyzeOptions &options) {
  v1::Backtrace result;
  std::set<std::string> notes;
  for (LocatedFrame &located : frames) {
    std::vector<std::string> source = source_words(located, options.source_root);
    for (v1::FrameVariable &variable : *located.frame.mutable_variables()) {
      bool is_declared_later =
          variable.line() > located.frame.line() && located.frame.file() == located.defining_file;
      if (source.empty() || is_declared_later ||
          llvm::is_contained(
              {v1::FrameVariable::STATE_AVAILABLE, v1::FrameVariable::STATE_DEPENDS_ON_CALLER},
              variable.state()))
        continue;
      std::vector<std::string> words = {"dwarfcov", "explain"};
      llvm::append_range(words, source);
      words.insert(words.end(), {"--variable", located.frame.linkage_name() + ":" + variable.name(),
                                 "--variants", "best,keep"});
      for (const std::string &word : words)
        variable.add_command(as_text(word));
      if (source.size() == 1)
        notes.emplace("`explain` compiles with -O2 -g. Add your build's own flags after `--`, or "
                      "name its compilation database with -p.");
      if (!llvm::StringRef(located.producer).contains("clang version 22"))
        notes.insert("`explain` compiles with clang 22, and this was built by " +
                     as_text(llvm::StringRef(located.producer).split(" -").first) + ".");
    }
    *result.add_frames() = std::move(located.frame);
  }
  result.mutable_notes()->Add(notes.begin(), notes.end());
  return result;
}

} // namespace

llvm::Expected<v1::Backtrace> backtrace_at(const std::string &binary, const std::string &place,
                                           const AnalyzeOptions &options, size_t limit) {
  llvm::Expected<FramesAt> found = frames_at(binary, place, options, limit == 0 ? SIZE_MAX : limit);
  if (!found)
    return found.takeError();
  v1::Backtrace result = with_commands(std::move(found->frames), options);
  if (found->is_cut)
    result.add_notes("It has more addresses than these " + count_text(limit) +
                     "; --limit 0 lists all.");
  return result;
}

llvm::Expected<v1::Backtrace> backtrace_of_core(const std::string &binary, const std::string &core,
                                                const AnalyzeOptions &options) {
  llvm::Expected<CrashedStack> stack = unwind_core(core, binary);
  if (!stack)
    return stack.takeError();
  llvm::Expected<std::vector<LocatedFrame>> frames = frames_of(stack->frames, binary, options);
  if (!frames)
    return frames.takeError();
  v1::Backtrace result = with_commands(std::move(*frames), options);
  if (!stack->problem.empty())
    result.add_notes("PARTIAL: " + stack->problem + ".");
  return result;
}

} // namespace dwarfcov
