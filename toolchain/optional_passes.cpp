#include "toolchain/optional_passes.h"

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <set>

namespace dwarfcov {
namespace {

using Names = std::set<std::string>;

constexpr size_t near_names_listed = 5;
constexpr std::string_view probe_source =
    "void g(int *); void f(int *p, int n) { for (int i = 0; i < n; ++i) g(p + p[i]); }\n";

/// The back end's loop passes answer to their descriptions, and every other pass to its name.
constexpr std::pair<llvm::StringRef, llvm::StringRef> described_passes[] = {
    {"loop-reduce", "Loop Strength Reduction"},
    {"canon-freeze", "Canonicalize Freeze Instructions in Loops"},
    {"loop-term-fold", "Loop Terminator Folding"},
};

/// The flags of the first unit that decide its pipeline. The probe runs outside the sandbox, so it
/// gets none that could name a file.
std::vector<std::string> pipeline_flags(const v1::Plan &plan) {
  llvm::Regex is_harmless("^(--target=[A-Za-z0-9_.-]+|-O[0-3sgz]?|-m(32|64|thumb)|-nogpulib|"
                          "-m(arch|cpu|tune)=[A-Za-z0-9_.+-]+)$");
  llvm::Regex enables_pass("^--?([a-z0-9]+-)?enable-[a-z0-9-]+(=(1|true))?$");
  std::vector<std::string> flags;
  auto unit = std::ranges::find_if(plan.units(), &v1::PlannedUnit::compiles_size);
  if (unit == plan.units().end())
    return flags;
  for (std::string_view previous; const std::string &word : unit->compiles(0).words()) {
    if (previous == "-mllvm" && enables_pass.match(word))
      flags.insert(flags.end(), {"-mllvm", word});
    else if (is_harmless.match(word))
      flags.push_back(word);
    previous = word;
  }
  return flags;
}

llvm::Error add_clang_passes(const Toolchain &toolchain, std::vector<std::string> command,
                             Names &names) {
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  if (llvm::Error error = write_file(scratch->path() + "/probe.c", probe_source))
    return error;
  command.insert(command.begin(), toolchain.executable);
  command.insert(command.end(), {"-S", "probe.c", "-w", "-mllvm", "-opt-disable=none", "-mllvm",
                                 "-opt-disable-enable-verbosity"});
  llvm::Expected<Outcome> outcome = run_checked(
      {.arguments = command, .directory = scratch->path(), .timeout = std::chrono::seconds(60)});
  if (!outcome)
    return within("cannot ask " + toolchain.info.version() + " for its optional passes",
                  outcome.takeError());
  for (llvm::StringRef line : llvm::split(outcome->err, '\n')) {
    llvm::StringRef pass = line.split("running pass ").second.split(" on ").first;
    for (auto [name, description] : described_passes)
      if (pass == description)
        pass = name;
    if (!pass.empty() && pass == pass.lower())
      names.insert(pass.str());
  }
  return llvm::Error::success();
}

llvm::Error add_gcc_passes(const Toolchain &toolchain, Names &names) {
  llvm::Expected<Outcome> outcome =
      run_checked({.arguments = {toolchain.executable, "--help=optimizers"},
                   .timeout = std::chrono::seconds(60)});
  if (!outcome)
    return outcome.takeError();
  for (llvm::StringRef line : llvm::split(outcome->out, '\n'))
    if (line.consume_front("  -f") && !llvm::getToken(line).first.contains('='))
      names.insert(llvm::getToken(line).first.str());
  return llvm::Error::success();
}

/// Lists the passes named most like `wanted`. Names that contain it or are part of it come first.
std::string near_names(llvm::StringRef wanted, const Names &names) {
  std::set<std::tuple<bool, unsigned, llvm::StringRef>> ranked;
  for (llvm::StringRef name : names)
    ranked.emplace(!name.contains(wanted) && !wanted.contains(name), wanted.edit_distance(name),
                   name);
  std::vector<llvm::StringRef> nearest;
  for (auto [is_unrelated, distance, name] : ranked)
    if (nearest.size() < near_names_listed)
      nearest.push_back(name);
  return "no-" + llvm::join(nearest, ", no-");
}

} // namespace

std::vector<std::string> flags_to_disable(const std::string &pass, const Toolchain &toolchain) {
  if (!toolchain.is_clang)
    return {"-fno-" + pass};
  for (auto [name, description] : described_passes)
    if (pass == name)
      return {"-mllvm", "-opt-disable=" + description.str()};
  return {"-mllvm", "-opt-disable=" + pass};
}

llvm::Error check_disabled_passes(const v1::Plan &plan, const Toolchain &toolchain) {
  // A pass that only another level runs is a real one, whose switch changes nothing here.
  std::vector<std::vector<std::string>> levels = {{"-Oz"}, {"-O3"}, {}};
  Names names;
  for (const v1::VariantResult &variant : plan.variants()) {
    const std::string &pass = variant.disabled_pass();
    while (!pass.empty() && !names.contains(pass)) {
      if (levels.empty())
        return llvm::createStringError(
            "variant '" + variant.name() + "': " + toolchain.info.version() +
            " has no optional pass '" + pass + "' for " + plan.setup().target() +
            "; the nearest are " + near_names(pass, names));
      std::vector<std::string> flags = pipeline_flags(plan);
      llvm::append_range(flags, levels.back());
      levels.resize(toolchain.is_clang ? levels.size() - 1 : 0);
      if (llvm::Error error = toolchain.is_clang ? add_clang_passes(toolchain, flags, names)
                                                 : add_gcc_passes(toolchain, names))
        return within("variant '" + variant.name() + "'", std::move(error));
    }
  }
  return llvm::Error::success();
}

} // namespace dwarfcov
