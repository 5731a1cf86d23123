#include "client/sources/shell_words.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

/// Takes one word from the start of `line`. Returns nothing if a quotation does not end.
std::optional<std::string> take_word(llvm::StringRef &line) {
  std::string word;
  char quote = 0;
  for (; !line.empty() && (quote || !llvm::isSpace(line[0])); line = line.drop_front()) {
    bool escapes = line[0] == '\\' && line.size() > 1 && quote != '\'' &&
                   (!quote || llvm::StringRef("$`\"\\\n").contains(line[1]));
    if (escapes) {
      line = line.drop_front();
      word.append(line[0] != '\n', line[0]);
    } else if (quote ? line[0] == quote : line[0] == '"' || line[0] == '\'') {
      quote = quote ? '\0' : line[0];
    } else {
      word += line[0];
    }
  }
  return quote ? std::nullopt : std::optional(word);
}

} // namespace

llvm::Expected<std::vector<std::vector<std::string>>> split_shell_commands(llvm::StringRef line) {
  std::vector<std::vector<std::string>> commands(1);
  bool is_redirected = false;
  while (!(line = line.ltrim()).empty()) {
    llvm::StringRef start = line;
    std::optional<std::string> word = take_word(line);
    if (!word)
      return llvm::createStringError("a quotation in its \"command\" does not end");
    // Tools put spaces around operators, and some leave those in a macro's value unquoted.
    llvm::StringRef spelled = start.drop_back(line.size());
    llvm::StringRef redirection = spelled.ltrim("12");
    if (llvm::is_contained({"&&", "||", ";", "|"}, spelled))
      commands.emplace_back();
    else if (redirection.starts_with('>'))
      is_redirected = redirection.ends_with('>');
    else if (!std::exchange(is_redirected, false))
      commands.back().push_back(std::move(*word));
  }
  return commands;
}

} // namespace dwarfcov
