#include "support/text.h"

#include "support/limits.h"
#include "llvm/ADT/StringExtras.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov {

std::string as_text(llvm::StringRef bytes) {
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}

std::string as_message(llvm::StringRef bytes) {
  return as_text(bytes.take_front(limits::message_bytes).rtrim()) +
         (bytes.size() > limits::message_bytes ? "\n[cut]" : "");
}

std::string printable(std::string_view text) {
  std::string result;
  for (unsigned char c : text) {
    if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f)
      result += "\\x" + llvm::toHex(c, /*LowerCase=*/true);
    else
      result += c;
  }
  return result;
}

llvm::StringRef without_byte_order_mark(llvm::StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  return text;
}

std::string shell_text(const std::vector<std::string> &words) {
  std::string text;
  for (llvm::StringRef word : words) {
    bool is_plain = !word.empty() && llvm::all_of(word, [](char each) {
      return llvm::isAlnum(each) || llvm::StringRef("_-+=:,./@%").contains(each);
    });
    text += text.empty() ? "" : " ";
    text += is_plain ? word.str() : "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
  }
  return text;
}

std::string count_text(uint64_t count) { return llvm::formatv("{0:N}", count); }

std::string count_text(uint64_t count, std::string_view noun) {
  return llvm::formatv("{0:N} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string commit_text(const std::string &commit) {
  bool is_hash =
      commit.size() >= 40 && commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? commit.substr(0, 10) : commit;
}

std::string place_text(const std::string &file, uint32_t line) {
  return line == 0 ? file : file + ":" + std::to_string(line);
}

} // namespace dwarfcov
