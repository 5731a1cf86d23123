#include "client/symptoms/real_program.h"

#include "client/sources/source_unit.h"
#include "support/console.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Object/SymbolicFile.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

std::string object_of(const CompileCommand &command) {
  std::string output = fs::path(command.file).filename().replace_extension(".o");
  for (auto [index, word] : llvm::enumerate(command.words))
    if (word == "-o" && index + 1 < command.words.size())
      output = command.words[index + 1];
  return absolute_from(command.directory, output);
}

/// Returns nothing if the file is missing, or is no object.
std::optional<bool> defines_main(const std::string &object) {
  llvm::LLVMContext context;
  auto binary = llvm::expectedToOptional(llvm::object::createBinary(object, &context));
  const auto *file =
      binary ? llvm::dyn_cast<llvm::object::SymbolicFile>(binary->getBinary()) : nullptr;
  if (!file)
    return std::nullopt;
  return llvm::any_of(file->symbols(), [](const llvm::object::BasicSymbolRef &symbol) {
    std::string name;
    llvm::raw_string_ostream out(name);
    return !llvm::errorToBool(symbol.printName(out)) && name == "main" &&
           !(llvm::expectedToOptional(symbol.getFlags()).value_or(0) &
             llvm::object::BasicSymbolRef::SF_Undefined);
  });
}

llvm::Error add_rest_of_build(verify::Options &options, const std::vector<CompileCommand> &commands,
                              const std::string &archive) {
  std::vector<std::string> objects, unbuilt;
  std::map<std::string, std::string> programs;
  bool has_cxx = false, names_program = false;
  for (const CompileCommand &command : commands) {
    Language language = language_of_file(command.file);
    std::string object = object_of(command);
    std::optional<bool> has_main = defines_main(object);
    if (options.build_flags.contains(command.file))
      names_program |= has_main != false;
    else if (!has_main && language != Language::other)
      unbuilt.push_back(command.file);
    else if (has_main == true)
      programs.emplace(fs::path(command.file).filename(), object);
    else if (has_main)
      objects.push_back(object);
    has_cxx |= language == Language::cxx;
  }
  if (!unbuilt.empty())
    tell("note: " + count_text(unbuilt.size(), "other unit") + ", such as " + unbuilt[0] +
         ", cannot be linked in until you build them");

  std::vector<std::string> &rest = options.rest_of_build;
  if (!objects.empty()) {
    std::string list = archive + ".list";
    if (llvm::Error error = write_file(list, shell_text(objects)))
      return error;
    if (llvm::Error error =
            run_checked({.arguments = {"ar", "qcsT", archive, "@" + list}}).takeError())
      return error;
    rest.push_back(archive);
  }
  // A test framework's `main` comes with a library, and otherwise only the build's one program
  // fits.
  bool has_test_main =
      llvm::any_of(options.flags, [](llvm::StringRef flag) { return flag.contains("_main"); });
  if (!names_program && !has_test_main && !programs.empty()) {
    auto chosen = llvm::find_if(programs, [&](const auto &program) {
      return programs.size() == 1 || llvm::StringRef(program.first).ends_with("_main.cc");
    });
    if (chosen == programs.end())
      return llvm::createStringError(
          "the build has several programs; also name the file of yours: " +
          llvm::join(llvm::make_first_range(programs), ", "));
    rest.insert(rest.begin(), chosen->second);
  }
  if (has_cxx)
    rest.emplace_back("-lstdc++");
  return llvm::Error::success();
}

} // namespace

llvm::Error read_build(verify::Options &options, const std::string &scratch) {
  if (options.files.empty())
    return llvm::createStringError(
        "name the build's files to check: dwarfcov verify -p BUILD_DIR FILE...");
  llvm::Expected<std::vector<CompileCommand>> commands =
      read_compile_database(options.build_directory);
  if (!commands)
    return commands.takeError();
  PrecompiledHeaders precompiled = find_precompiled_headers(*commands);
  for (const std::string &named : std::exchange(options.files, {})) {
    auto command = std::ranges::find(*commands, real_file_path(fs::current_path(), named),
                                     &CompileCommand::file);
    if (command == commands->end())
      return llvm::createStringError(named + (fs::exists(named)
                                                  ? " is not in the compilation database"
                                                  : ": no such source file"));
    std::optional<SourceUnit> made;
    if (llvm::Error error = make_unit(*command, {}, precompiled, {}, {}).moveInto(made))
      return within(named, std::move(error));
    if (!made)
      return llvm::createStringError(named + ": the build compiles it as neither C nor C++");
    const SourceUnit &unit = *made;
    auto [flags, is_new] = options.build_flags.try_emplace(unit.file);
    if (!is_new)
      continue;
    options.files.push_back(unit.file);
    for (const Flag &flag : unit.flags.flags)
      llvm::append_range(flags->second, flag.words());
    flags->second.insert(flags->second.end(), {"-w", "-x", language_name(unit.language)});
    for (const std::string &note : unit.flags.notes)
      tell("note: " + note);
    if (options.target.empty())
      options.target = unit.flags.target;
  }
  return add_rest_of_build(options, *commands, scratch + "/rest.a");
}

} // namespace dwarfcov
