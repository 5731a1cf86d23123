#include "client/sources/git.h"

#include "support/process.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr char no_protocol[] = "GIT_ALLOW_PROTOCOL=none";
/// The settings that say where origin is and how to log in. None of them names a program.
constexpr char origin_settings[] =
    R"(^(http\.|url\.|remote\.origin\.(url|promisor|partialclonefilter)$))";

} // namespace

Git::Git(std::string root) : folder(std::move(root)) {
  // In a hook, git's variables describe the outer repository, and not a submodule or our own.
  environment = environment_without({"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                                     "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS",
                                     "GIT_ALLOW_PROTOCOL", "GIT_TERMINAL_PROMPT"});
  environment.insert(environment.end(), {no_protocol, "GIT_TERMINAL_PROMPT=0"});
  set("core.fsmonitor", "false");
  set("core.hooksPath", "/dev/null");
}

llvm::Expected<Git> Git::with_work_tree(const std::string &root) {
  Git git(root);
  git.set("diff.autoRefreshIndex", "true");
  llvm::Expected<std::vector<std::string>> entries =
      git.list({"config", "--list", "--name-only", "--show-scope", "-z"});
  if (!entries)
    return entries.takeError();
  for (size_t i = 0; i + 1 < entries->size(); i += 2)
    if (const std::string &scope = (*entries)[i], &key = (*entries)[i + 1];
        key.starts_with("filter.") && scope != "global" && scope != "system")
      git.set(key, "");
  return git;
}

llvm::Expected<Git> Git::create_beside(const Git &checkout, const std::string &root,
                                       std::stop_token stop) {
  Git git(root);
  git.stop = std::move(stop);
  std::erase(git.environment, no_protocol);
  git.environment.insert(git.environment.begin(), "GIT_DEFAULT_REF_FORMAT=files");
  git.set("gc.auto", "0");
  git.set("maintenance.auto", "false");
  if (llvm::Error error =
          git.run({"init", "--quiet", "--template=",
                   "--object-format=" + checkout.line({"rev-parse", "--show-object-format"})})
              .takeError())
    return error;
  if (auto entries = llvm::expectedToOptional(checkout.list(
          {"config", "--local", "--includes", "-z", "--get-regexp", origin_settings})))
    for (llvm::StringRef entry : *entries)
      git.set(entry.split('\n').first.str(), entry.split('\n').second.str());
  return git;
}

void Git::set(const std::string &key, const std::string &value) {
  std::string number = std::to_string(settings++) + "=";
  environment.insert(environment.end(),
                     {"GIT_CONFIG_KEY_" + number + key, "GIT_CONFIG_VALUE_" + number + value});
}

llvm::Expected<std::string> Git::run(const std::vector<std::string> &words) const {
  // Naming the repository skips git's check of its owner, who is another user in many containers.
  Invocation invocation{.arguments = {"git", "--git-dir=.git", "--work-tree=."},
                        .directory = folder,
                        .environment = environment,
                        .max_output_bytes = size_t{1} << 30,
                        .stop = stop};
  // `init` would store those two paths in the configuration.
  if (words.front() == "init")
    invocation.arguments.resize(1);
  llvm::append_range(invocation.arguments, words);
  invocation.environment->push_back("GIT_CONFIG_COUNT=" + std::to_string(settings));
  llvm::Expected<Outcome> outcome = run_checked(invocation);
  if (!outcome)
    return outcome.takeError();
  return std::move(outcome->out);
}

llvm::Expected<std::vector<std::string>> Git::list(const std::vector<std::string> &words,
                                                   char separator) const {
  llvm::Expected<std::string> output = run(words);
  if (!output)
    return output.takeError();
  std::vector<std::string> items;
  for (llvm::StringRef item : llvm::split(*output, separator))
    if (!item.empty())
      items.push_back(item.str());
  return items;
}

std::string Git::line(const std::vector<std::string> &words) const {
  std::string output = llvm::expectedToOptional(run(words)).value_or("");
  return output.substr(0, output.find('\n'));
}

} // namespace dwarfcov
