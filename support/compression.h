// zstd frames with a checksum, which llvm::compression cannot write. Saved runs depend on it.
#pragma once

#include <optional>
#include <string>

namespace dwarfcov {

std::string compress(std::string_view content);
/// Returns nothing if the frame is damaged, or holds more than `max_bytes`.
std::optional<std::string> decompress(std::string_view frame, size_t max_bytes);

} // namespace dwarfcov
