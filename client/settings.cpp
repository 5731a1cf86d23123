#include "client/settings.h"

#include "server/compile/files.h"

#include "llvm/ADT/STLExtras.h"

#include <sstream>
#include <toml++/toml.h>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// These are relative to the file, so that it means the same from any directory.
constexpr std::string_view path_settings[] = {"build-dir", "db", "repository", "source-root"};

/// The file comes with the sources, so it may choose among the programs on PATH, but not bring one.
constexpr std::string_view program_settings[] = {"scanner", "toolchain"};

/// Stops at the top of a git checkout, above which the files are somebody else's.
std::optional<fs::path> find_settings_file() {
  std::error_code ignored;
  for (fs::path directory = fs::current_path(ignored);; directory = directory.parent_path()) {
    if (fs::exists(directory / "dwarfcov.toml", ignored))
      return directory / "dwarfcov.toml";
    if (directory == directory.parent_path() || fs::exists(directory / ".git", ignored))
      return std::nullopt;
  }
}

std::string origin_of(const fs::path &file, const toml::source_region &region) {
  return file.string() + ":" + std::to_string(region.begin.line);
}

/// "Max_Drop" means "max-drop".
std::string name_of(const toml::key &key) {
  std::string name = llvm::StringRef(key.str()).lower();
  std::ranges::replace(name, '_', '-');
  return name;
}

llvm::Expected<Setting> setting_from(const fs::path &file, const toml::key &key,
                                     const toml::node &node) {
  Setting setting{.name = name_of(key), .origin = origin_of(file, key.source())};
  std::vector<const toml::node *> items = {&node};
  if (const toml::array *array = node.as_array())
    items.assign(llvm::pointer_iterator(array->begin()), llvm::pointer_iterator(array->end()));
  for (const toml::node *item : items) {
    if (!item->is_value())
      return llvm::createStringError(setting.origin + ": '" + setting.name +
                                     "' takes a value or a list of values");
    std::ostringstream text;
    text << toml::node_view(item);
    setting.values.push_back(item->value_exact<std::string>().value_or(text.str()));
    if (llvm::is_contained(path_settings, setting.name))
      setting.values.back() = absolute_from(file.parent_path(), setting.values.back());
  }
  return setting;
}

/// `section` is empty at the top of the file.
llvm::Error read_table(const fs::path &file, const toml::table &table, const std::string &section,
                       const std::string &command, const SettingNames &names,
                       std::vector<Setting> &settings) {
  auto has = [&](const std::string &some_command, const std::string &name) {
    return names.contains(some_command) && names.at(some_command).contains(name);
  };
  std::vector<Setting> own;
  std::set<std::string> seen;
  for (const auto &[key, node] : table) {
    std::string name = name_of(key);
    if (section.empty() && node.is_table()) {
      if (!names.contains(name))
        return llvm::createStringError(origin_of(file, key.source()) + ": [" + name +
                                       "] is not a command with settings");
      if (llvm::Error error = read_table(file, *node.as_table(), name, command, names, settings))
        return error;
      continue;
    }
    if (section.empty() ? llvm::none_of(names, [&](auto &any) { return has(any.first, name); })
                        : !has(section, name))
      return llvm::createStringError(origin_of(file, key.source()) + ": unknown setting '" + name +
                                     "'" + (section.empty() ? "" : " in [" + section + "]"));
    if (!seen.insert(name).second)
      return llvm::createStringError(origin_of(file, key.source()) + ": '" + name +
                                     "' is set twice, in two spellings");
    llvm::Expected<Setting> setting = setting_from(file, key, node);
    if (!setting)
      return setting.takeError();
    if (section != "serve" && llvm::is_contained(program_settings, name) &&
        llvm::any_of(setting->values, [](llvm::StringRef value) { return value.contains('/'); }))
      return llvm::createStringError(setting->origin + ": '" + name +
                                     "' takes a name here; give a "
                                     "path on the command line or in the environment");
    if ((section.empty() || section == command) && has(command, name) && !setting->values.empty())
      own.push_back(std::move(*setting));
  }
  llvm::append_range(settings, own);
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::vector<Setting>> read_settings(const std::string &command,
                                                   const SettingNames &names) {
  std::vector<Setting> settings;
  if (!names.contains(command))
    return settings;
  for (const std::string &name : names.at(command)) {
    std::string variable = "DWARFCOV_" + llvm::StringRef(name).upper();
    std::ranges::replace(variable, '-', '_');
    if (const char *value = std::getenv(variable.c_str()); value && *value)
      settings.push_back({name, {value}, variable});
  }

  std::optional<fs::path> file = find_settings_file();
  if (!file)
    return settings;
  llvm::Expected<std::string> text = read_file(*file);
  if (!text)
    return text.takeError();
  try {
    if (llvm::Error error = read_table(*file, toml::parse(*text), "", command, names, settings))
      return error;
  } catch (const toml::parse_error &error) {
    return llvm::createStringError(origin_of(*file, error.source()) + ": " + error.what());
  }
  return settings;
}

} // namespace dwarfcov
