// Text from outside, and the numbers and names in our messages.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <vector>

namespace dwarfcov {

/// Replaces the bytes that are not UTF-8, which protobuf and JSON would refuse.
std::string as_text(llvm::StringRef bytes);
/// The same, cut to the limit for a message.
std::string as_message(llvm::StringRef bytes);
/// Escapes the control characters that would act on a terminal.
std::string printable(std::string_view text);
llvm::StringRef without_byte_order_mark(llvm::StringRef text);

/// Joins words into a command that a shell would split into them again.
std::string shell_text(const std::vector<std::string> &words);

/// "1,234"
std::string count_text(uint64_t count);
/// "1 unit", "2 units"
std::string count_text(uint64_t count, std::string_view noun);
/// Shortens a hash, and leaves any other label.
std::string commit_text(const std::string &commit);
/// "deflate.c:120"
std::string place_text(const std::string &file, uint32_t line);

} // namespace dwarfcov
