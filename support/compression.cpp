#include "support/compression.h"

#include <memory>
#include <zstd.h>

namespace dwarfcov {

std::string compress(std::string_view content) {
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx *)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  frame.resize(
      ZSTD_compress2(context.get(), frame.data(), frame.size(), content.data(), content.size()));
  frame.shrink_to_fit();
  return frame;
}

std::optional<std::string> decompress(std::string_view frame, size_t max_bytes) {
  size_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > max_bytes)
    return std::nullopt;
  std::string content(size, '\0');
  if (ZSTD_decompress(content.data(), size, frame.data(), frame.size()) != size)
    return std::nullopt;
  return content;
}

} // namespace dwarfcov
