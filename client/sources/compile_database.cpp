#include "client/sources/compile_database.h"

#include "client/sources/shell_words.h"
#include "support/files.h"
#include "support/limits.h"
#include "support/text.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_database_bytes = size_t{1} << 30;
constexpr size_t max_nesting = 64;

/// LLVM's parser recurses, without a limit of its own.
llvm::Error check_nesting(llvm::StringRef json) {
  size_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size() && depth <= max_nesting; ++i) {
    if (in_string && json[i] == '\\')
      ++i;
    else if (json[i] == '"')
      in_string = !in_string;
    else if (!in_string && (json[i] == '[' || json[i] == '{'))
      ++depth;
    else if (!in_string && depth > 0 && (json[i] == ']' || json[i] == '}'))
      --depth;
  }
  return limits::check(depth, max_nesting, "levels of nesting");
}

/// Returns the words that compile `command.file`, which are none in an entry for another step.
/// A `cd` before them changes `command.directory`.
llvm::Expected<std::vector<std::string>> words_of(const llvm::json::Object &entry,
                                                  CompileCommand &command) {
  std::vector<std::string> words;
  if (const llvm::json::Value *arguments = entry.get("arguments")) {
    llvm::json::Path::Root root;
    if (!llvm::json::fromJSON(*arguments, words, root))
      return llvm::createStringError("\"arguments\" is not a list of strings");
    if (!words.empty())
      return words;
  }
  std::optional<llvm::StringRef> line = entry.getString("command");
  if (!line)
    return llvm::createStringError("it has neither \"arguments\" nor a \"command\"");
  llvm::Expected<std::vector<std::vector<std::string>>> steps = split_shell_commands(*line);
  if (!steps)
    return steps.takeError();
  if (steps->size() == 1)
    return steps->front();
  for (const std::vector<std::string> &step : *steps) {
    if (step.size() == 2 && step[0] == "cd")
      command.directory = real_directory(command.directory, step[1]);
    else if (llvm::is_contained(step, "-c"))
      return step;
  }
  return words;
}

bool is_launcher(llvm::StringRef word) {
  return (word.contains('=') && !word.split('=').first.contains('/')) ||
         llvm::is_contained({"ccache", "sccache", "buildcache", "distcc", "icecc", "env"},
                            llvm::sys::path::filename(word));
}

/// The result has no file if the entry is for a step that compiles nothing.
llvm::Expected<CompileCommand> read_entry(const llvm::json::Value &value, const std::string &base) {
  const llvm::json::Object *entry = value.getAsObject();
  if (!entry)
    return llvm::createStringError("it is not an object");
  // `ninja -t compdb` also lists steps that have no command, or no input.
  if (entry->getString("command") == "" || (entry->getString("file") == "" && entry->get("output")))
    return CompileCommand();
  for (const char *key : {"file", "directory"})
    if (entry->getString(key).value_or("").empty())
      return llvm::createStringError("it has no \"%s\"", key);
  CompileCommand command{.directory = real_directory(base, entry->getString("directory")->str())};
  command.file = real_file_path(command.directory, entry->getString("file")->str());
  llvm::Expected<std::vector<std::string>> words = words_of(*entry, command);
  if (!words)
    return words.takeError();
  // Bear lists the front end that clang starts, beside the command that started it.
  if (words->empty() || (words->size() > 1 && (*words)[1].starts_with("-cc1")))
    return CompileCommand();

  auto compiler = llvm::find_if_not(*words, is_launcher);
  bool is_named = compiler != words->end() && !compiler->starts_with('-');
  command.compiler = is_named ? *compiler : "cc";
  command.words.assign(compiler + is_named, words->end());
  return command;
}

llvm::Expected<std::vector<CompileCommand>> read_entries(llvm::StringRef text,
                                                         const std::string &base) {
  text = without_byte_order_mark(text);
  if (llvm::Error error = check_nesting(text))
    return error;
  llvm::Expected<llvm::json::Value> json = llvm::json::parse(text);
  if (!json)
    return within("not valid JSON in UTF-8", json.takeError());
  const llvm::json::Array *entries = json->getAsArray();
  if (!entries)
    return llvm::createStringError("a compilation database is a list of entries, and this is not");
  if (entries->empty())
    return llvm::createStringError("it lists no file");
  std::vector<CompileCommand> commands;
  for (const llvm::json::Value &entry : *entries)
    if (llvm::Error error = read_entry(entry, base).moveInto(commands.emplace_back()))
      return within("entry " + llvm::Twine(commands.size()), std::move(error));
  std::erase_if(commands, [](const CompileCommand &command) { return command.file.empty(); });
  return commands;
}

} // namespace

llvm::Expected<std::vector<CompileCommand>> read_compile_database(const std::string &path) {
  std::error_code error;
  fs::path file =
      fs::is_regular_file(path, error) ? fs::path(path) : fs::path(path) / "compile_commands.json";
  size_t size = fs::file_size(file, error);
  if (error)
    return llvm::createStringError(file.string() + ": " + error.message() +
                                   "; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
                                   "and bear does for other builds");
  if (llvm::Error too_large = limits::check(size, max_database_bytes, "bytes"))
    return within(file.string(), std::move(too_large));
  llvm::Expected<std::string> text = read_file(file);
  if (!text)
    return text.takeError();
  llvm::Expected<std::vector<CompileCommand>> commands =
      read_entries(*text, fs::absolute(file).parent_path());
  if (!commands)
    return within(file.string(), commands.takeError());
  return commands;
}

llvm::Expected<std::vector<std::string>>
expand_response_files(const std::vector<std::string> &words, const std::string &directory) {
  llvm::BumpPtrAllocator memory;
  llvm::SmallVector<const char *> expanded;
  for (const std::string &word : words)
    expanded.push_back(word.c_str());
  if (llvm::Error error = llvm::cl::ExpansionContext(memory, llvm::cl::TokenizeGNUCommandLine)
                              .setCurrentDir(directory)
                              .expandResponseFiles(expanded))
    return error;
  for (llvm::StringRef word : expanded)
    if (word.consume_front("@"))
      return llvm::createStringError("the file of flags " + absolute_from(directory, word.str()) +
                                     " does not exist; build the project first");
  return std::vector<std::string>(expanded.begin(), expanded.end());
}

} // namespace dwarfcov
