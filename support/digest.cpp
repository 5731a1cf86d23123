#include "support/digest.h"

#include "llvm/ADT/StringExtras.h"

#include <openssl/sha.h>

namespace dwarfcov {

std::string digest_of(std::string_view content) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> hash;
  SHA256(reinterpret_cast<const uint8_t *>(content.data()), content.size(), hash.data());
  return llvm::toHex(hash, /*LowerCase=*/true);
}

KeyBuilder &KeyBuilder::add(std::string_view part) {
  text.append(std::to_string(part.size())).append(":").append(part);
  return *this;
}

} // namespace dwarfcov
