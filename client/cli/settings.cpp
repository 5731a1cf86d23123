#include "client/cli/settings.h"

#include "support/files.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/user_directories.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <sstream>
#include <toml++/toml.h>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_file_bytes = size_t{256} << 10;
constexpr size_t max_dots_in_line = 2'000;

/// These paths are relative to the settings file, so that it means the same from any directory.
constexpr std::string_view path_settings[] = {
    "binary",     "build-dir",   "db",     "nats-cert", "nats-creds", "nats-key",  "nats-ca",
    "repository", "source-root", "tls-ca", "tls-cert",  "tls-key",    "token-file"};

/// "max-drop" gives DWARFCOV_MAX_DROP.
std::string variable_for(const std::string &name) {
  std::string variable = "DWARFCOV_" + llvm::StringRef(name).upper();
  std::ranges::replace(variable, '-', '_');
  return variable;
}

/// Finds the nearest dwarfcov.toml, but not above the checkout, where files are somebody else's.
std::optional<fs::path> find_checkout_file() {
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

/// Returns a number as it was typed, since the commit 1.10 is not the commit 1.1.
std::string spelling_of(const toml::node &number, llvm::StringRef text) {
  for (size_t line = 1; line < number.source().begin.line; ++line)
    text = text.split('\n').second;
  // Columns count characters, and not bytes.
  for (size_t column = 1; column < number.source().begin.column && !text.empty(); ++column)
    text = text.substr(llvm::getNumBytesForUTF8(text.front()));
  std::string digits =
      text.take_front(number.source().end.column - number.source().begin.column).str();
  std::erase(digits, '_');
  return digits;
}

/// The parser recurses for each part of a dotted key, without a limit of its own.
llvm::Error check_key_depth(const fs::path &file, llvm::StringRef text) {
  for (size_t number = 1; llvm::StringRef line : llvm::split(text, '\n')) {
    if (llvm::Error error = limits::check(line.count('.'), max_dots_in_line, "dots in one line"))
      return within(file.string() + ":" + llvm::Twine(number), std::move(error));
    ++number;
  }
  return llvm::Error::success();
}

llvm::Expected<Setting> setting_from(const fs::path &file, llvm::StringRef source,
                                     const toml::key &key, const toml::node &node) {
  Setting setting{.name = name_of(key), .origin = origin_of(file, key.source())};
  std::vector<const toml::node *> items = {&node};
  if (const toml::array *array = node.as_array())
    items.assign(llvm::pointer_iterator(array->begin()), llvm::pointer_iterator(array->end()));
  for (const toml::node *item : items) {
    if (!item->is_value())
      return llvm::createStringError(setting.origin + ": '" + setting.name +
                                     "' takes a value or a list of values");
    std::ostringstream text;
    if (item->is_number())
      text << spelling_of(*item, source);
    else
      text << toml::node_view(item);
    setting.values.push_back(item->value_exact<std::string>().value_or(text.str()));
    if (llvm::is_contained(path_settings, setting.name))
      setting.values.back() = absolute_from(file.parent_path(), setting.values.back());
  }
  return setting;
}

/// `section` is empty at the top of the file.
llvm::Error read_table(const fs::path &file, llvm::StringRef source, const toml::table &table,
                       const std::string &section, const std::string &command,
                       const SettingNames &names, std::vector<Setting> &settings) {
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
      if (llvm::Error error =
              read_table(file, source, *node.as_table(), name, command, names, settings))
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
    llvm::Expected<Setting> setting = setting_from(file, source, key, node);
    if (!setting)
      return setting.takeError();
    setting->in_own_section = section == command;
    if ((section.empty() || section == command) && has(command, name) && !setting->values.empty())
      own.push_back(std::move(*setting));
  }
  llvm::append_range(settings, own);
  return llvm::Error::success();
}

llvm::Error read_settings_file(const fs::path &file, const std::string &command,
                               const SettingNames &names, std::vector<Setting> &settings) {
  if (std::error_code ignored; !fs::is_regular_file(file, ignored))
    return llvm::createStringError(file.string() + ": not a regular file");
  llvm::Expected<std::string> text = read_file(file);
  if (!text)
    return text.takeError();
  if (llvm::Error error = limits::check(text->size(), max_file_bytes, "bytes"))
    return within(file.string(), std::move(error));
  if (llvm::Error error = check_key_depth(file, *text))
    return error;
  try {
    return read_table(file, without_byte_order_mark(*text), toml::parse(*text), "", command, names,
                      settings);
  } catch (const toml::parse_error &error) {
    return llvm::createStringError(origin_of(file, error.source()) + ": " + error.what());
  }
}

} // namespace

llvm::Expected<std::vector<Setting>> read_settings(const std::string &command,
                                                   const SettingNames &names) {
  std::vector<Setting> settings;
  for (const std::string &name : names.at(command))
    if (const char *value = std::getenv(variable_for(name).c_str()); value && *value)
      settings.push_back({.name = name, .values = {value}, .origin = variable_for(name)});
  if (std::error_code ignored; fs::exists(user_settings_file(), ignored))
    if (llvm::Error error = read_settings_file(user_settings_file(), command, names, settings))
      return error;

  size_t users_own = settings.size();
  if (std::optional<fs::path> file = find_checkout_file()) {
    if (llvm::Error error = read_settings_file(*file, command, names, settings))
      return error;
    for (Setting &setting : llvm::drop_begin(settings, users_own))
      setting.checkout_folder = file->parent_path();
  }
  return settings;
}

std::string trusted_places(const std::string &name) {
  return "with --" + name + ", in the variable " + variable_for(name) + " or in " +
         user_settings_file();
}

} // namespace dwarfcov
