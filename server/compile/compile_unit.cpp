#include "server/compile/compile_unit.h"

#include "metrics/audit/kinds.h"
#include "metrics/score/measure.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/limits.h"
#include "support/text.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <csignal>

namespace dwarfcov {
namespace {

/// The paths that the compiler is given, which depend on whether it runs in the sandbox.
struct CompilerPaths {
  std::string tree;
  std::string output;
  std::string plugin;
};

/// Makes a file that was included by its absolute path look like any other in the debug info.
std::vector<std::string> prefix_maps(const Layout &layout, const Toolchain &compiler,
                                     const CompilerPaths &paths) {
  // The flag that also maps __FILE__ came with gcc 8, and Debian's compiler for AVR is older.
  std::string map = llvm::Regex("^(gcc [0-7]|clang [0-9])[.]").match(compiler.info.version())
                        ? "-fdebug-prefix-map="
                        : "-ffile-prefix-map=";
  std::vector<std::string> flags;
  if (!paths.tree.empty())
    flags.push_back(map + paths.tree + "/=/");
  for (const std::string &root : {layout.source_root, layout.build_root})
    if (root.size() > 1 && root.find('=') == std::string::npos && !is_within(root, "/src") &&
        !is_within(root, "/build") && !is_within(root, "/host") && !is_within(paths.tree, root))
      flags.push_back(map + root + "/=" + layout.place(root) + "/");
  return flags;
}

std::vector<std::string> command_of(const v1::Plan &plan, const v1::Arguments &compile,
                                    const Toolchain &compiler, const CompilerPaths &paths) {
  std::vector<std::string> words = {compiler.executable, "-c"};
  if (compiler.is_clang)
    words.emplace_back("-fno-crash-diagnostics");
  for (const std::string &plugin : compiler.pass_plugins)
    llvm::append_range(words, plugin_flags(plugin, {}));
  llvm::append_range(words, prefix_maps(layout_of(plan), compiler, paths));
  for (std::string word : compile.words()) {
    if (size_t mark = word.find('\0'); mark != std::string::npos)
      word.replace(mark, 1, paths.tree);
    words.push_back(std::move(word));
  }
  return words;
}

/// `build_compiler` is null unless the variant `build` needs a compile of its own.
v1::UnitTask make_task(const v1::Plan &plan, const v1::PlannedUnit &unit,
                       const Toolchain &toolchain, const Toolchain *build_compiler,
                       const CompilerPaths &paths) {
  v1::UnitTask task;
  *task.mutable_audits() = plan.audits();
  task.set_output_directory(paths.output);
  task.set_plugin(toolchain.info.loads_plugin() ? paths.plugin : "");
  auto object_path = [&](const std::string &variant) {
    return paths.output + "/" + variant + ".o";
  };
  auto add_command = [&](const std::string &variant, const std::vector<std::string> &for_plugin) {
    std::vector<std::string> words =
        command_of(plan, unit.compiles(task.commands_size()), toolchain, paths);
    if (variant == stock_variant)
      task.mutable_plain_command()->mutable_words()->Add(words.begin(), words.end());
    llvm::append_range(words, for_plugin);
    words.insert(words.end(), {"-o", object_path(variant)});
    task.add_commands()->mutable_words()->Add(words.begin(), words.end());
  };

  // Returns the options of the next command. Its first word names any target but the default.
  auto options_for_target = [&](const std::string &variant) {
    llvm::StringRef first = unit.compiles(task.commands_size()).words(0);
    return plugin_options_for_target(
        variant, first.consume_front("--target=") ? first.str() : toolchain.info.default_target());
  };

  std::vector<std::string> trackers;
  for (const v1::VariantResult &variant : plan.variants()) {
    v1::UnitTask::Object &object = *task.add_objects();
    object.set_variant(variant.name());
    bool is_stocks = variant.name() == build_variant && !build_compiler;
    object.set_path(object_path(is_stocks ? stock_variant : variant.name()));
    if (variant.debug_only() && variant.name() != stock_variant)
      trackers.push_back(variant.name());
  }
  std::vector<std::string> options = {"-dwarfcov-variant=stock",
                                      "-dwarfcov-assigned-lines=" +
                                          assigned_lines_beside(object_path(stock_variant))};
  llvm::append_range(options, plugin_options_for_audits(task));
  llvm::append_range(options, options_for_target(stock_variant));
  if (!trackers.empty())
    options.insert(options.end(), {"-dwarfcov-fork=" + llvm::join(trackers, ","),
                                   "-dwarfcov-fork-dir=" + paths.output});
  std::vector<std::string> stock_flags;
  if (toolchain.info.loads_plugin())
    stock_flags = plugin_flags(paths.plugin, options);
  add_command(stock_variant, stock_flags);
  for (const v1::VariantResult &variant : plan.variants()) {
    if (variant.debug_only() || variant.name() == build_variant)
      continue;
    options = options_for_target(
        listed_variant(variant.name(), {variant.flags().begin(), variant.flags().end()})
            .plugin_variant());
    bool uses_plugin = !options.empty() && toolchain.info.loads_plugin();
    add_command(variant.name(),
                uses_plugin ? plugin_flags(paths.plugin, options) : std::vector<std::string>());
  }
  if (build_compiler) {
    std::vector<std::string> words = command_of(plan, unit.build_compile(), *build_compiler, paths);
    words.insert(words.end(), {"-o", object_path(build_variant)});
    task.add_commands()->mutable_words()->Add(words.begin(), words.end());
  }
  return task;
}

Invocation invocation_for(const v1::Plan &plan, const v1::PlannedUnit &unit,
                          const Toolchain &toolchain, const CompileSettings &settings,
                          const std::string &root) {
  std::string directory = layout_of(plan).place(unit.directory());
  if (!settings.sandboxed)
    return {.arguments = {private_file(unit_program_file), root + "/task"},
            .directory = root + directory,
            .environment = {{"PWD=" + root + directory, "TMPDIR=" + root,
                             "PATH=" + llvm::sys::Process::GetEnv("PATH").value_or("")}}};

  SandboxContents contents{.toolchain = toolchain, .root = root, .working_directory = directory};
  llvm::append_range(contents.server_directories, plan.server_directories());
  auto add_alias = [&](const std::string &path) {
    if (llvm::none_of(contents.aliases, [&](auto &alias) { return is_within(path, alias); }))
      if (std::string alias = alias_for(path, toolchain.files); !alias.empty())
        contents.aliases.insert(alias);
  };
  for (const v1::File *file : files_of(plan, unit))
    add_alias(file->path());
  for (const v1::Link &link : unit.links())
    add_alias(link.path());
  return sandboxed_unit_program(contents, settings.limits);
}

llvm::Expected<v1::JobOutput> try_compile(const v1::Plan &plan, const v1::PlannedUnit &unit,
                                          const Toolchain &toolchain,
                                          const Toolchain *build_compiler,
                                          const CompileSettings &settings, BlobReader read_blob,
                                          UnitTree &tree, const std::stop_token &stop) {
  if (!unit.error().empty())
    return llvm::createStringError(unit.error());
  if (llvm::Error error = tree.fill(plan, unit, read_blob))
    return error;
  const std::string &root = tree.root();

  const CompileLimits &allowed = settings.limits;
  v1::UnitTask task =
      make_task(plan, unit, toolchain, build_compiler,
                settings.sandboxed ? CompilerPaths{"", std::string(sandbox_output),
                                                   std::string(sandbox_tools).append(plugin_file)}
                                   : CompilerPaths{root, root, toolchain.plugin_build});
  task.set_seconds(allowed.seconds);
  task.set_memory_bytes(allowed.memory_mib << 20);
  task.set_output_bytes(allowed.output_mib << 20);
  task.set_processes(settings.sandboxed ? allowed.processes : 0);
  if (llvm::Error error = write_file(root + "/task", task.SerializeAsString()))
    return error;

  Toolchain visible = toolchain;
  if (build_compiler)
    for (const std::string &file : build_compiler->files)
      if (!llvm::is_contained(toolchain.files, file))
        visible.files.push_back(file);
  Invocation invocation = invocation_for(plan, unit, visible, settings, root);
  // dwarfcov-unit times the compiler itself, with a better message, so this is only a backstop.
  invocation.timeout = std::chrono::seconds(allowed.seconds + 10);
  invocation.max_output_bytes = limits::blob_bytes;
  invocation.stop = stop;
  llvm::Expected<Outcome> outcome = run_process(invocation);
  if (outcome && (outcome->end == Outcome::End::signalled
                      ? llvm::is_contained({SIGKILL, SIGTERM, SIGINT}, outcome->code)
                      : outcome->end == Outcome::End::exited && outcome->code == 128 + SIGKILL))
    return fail(ErrorKind::killed, "the sandbox was killed");
  if (llvm::Error error = outcome ? outcome->check(invocation) : outcome.takeError()) {
    if (settings.sandboxed && !stop.stop_requested())
      if (llvm::Error broken = check_sandbox(toolchain)) {
        llvm::consumeError(std::move(error));
        return broken;
      }
    return error;
  }
  v1::JobOutput output;
  if (!output.ParseFromString(outcome->out) ||
      (output.error().empty() && output.reports_size() != plan.variants_size()))
    return llvm::createStringError("the sandbox's result is incomplete");
  return output;
}

bool is_resource_error(std::error_code code) {
  return code.category() == std::generic_category() &&
         llvm::is_contained({ENOSPC, EDQUOT, EIO, EROFS, ENOMEM, EMFILE, ENFILE, EAGAIN},
                            code.value());
}

} // namespace

llvm::Expected<v1::JobOutput> compile_unit(const v1::Plan &plan, const v1::PlannedUnit &unit,
                                           const Toolchain &toolchain,
                                           const CompileSettings &settings, BlobReader read_blob,
                                           const std::stop_token &stop) {
  std::shared_ptr<const Toolchain> build_compiler;
  if (unit.has_build_compile()) {
    const v1::Toolchain &wanted = unit.build_compiler();
    llvm::consumeError(settings.toolchains->find_like(wanted).moveInto(build_compiler));
    if (!build_compiler || build_compiler->info.digest() != wanted.digest()) {
      v1::JobOutput output;
      output.set_error("the machine that was to compile it lacks the server's build of " +
                       compiler_text(wanted) +
                       "; install that, and give it to each worker with --toolchain");
      return output;
    }
  }
  auto no_room = [](std::error_code code) {
    return fail(ErrorKind::busy,
                "cannot prepare a compile in " + scratch_parent() + ": " + code.message());
  };
  // Only the sandbox keeps a compiler from writing to the tree.
  SpareTrees *spares = settings.sandboxed ? settings.spare_trees : nullptr;
  std::unique_ptr<UnitTree> tree = spares ? spares->take() : nullptr;
  if (!tree) {
    llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
    if (!scratch)
      return no_room(llvm::errorToErrorCode(scratch.takeError()));
    tree = std::make_unique<UnitTree>(std::move(*scratch));
  }
  v1::JobOutput output;
  auto compile = [&]() -> llvm::Error {
    try {
      return try_compile(plan, unit, toolchain, build_compiler.get(), settings, read_blob, *tree,
                         stop)
          .moveInto(output);
    } catch (const std::filesystem::filesystem_error &error) {
      return llvm::createStringError(error.code(), error.what());
    }
  };
  llvm::Error error = compile();
  if (!error && spares)
    spares->put(std::move(tree));
  if (has_kind(error, {ErrorKind::killed, ErrorKind::not_ready}))
    return error;
  std::error_code code;
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    code = info.convertToErrorCode();
    output.set_error(as_message(info.message()));
  });
  if (is_resource_error(code))
    return no_room(code);
  return output;
}

} // namespace dwarfcov
