// A 128-bit digest of a sequence of values. It detects change; it does not resist forgery.
#pragma once

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/xxhash.h"

#include <string>

namespace dwarfcov {

class ChangeDigest {
public:
  void add(uint64_t number) {
    char bytes[sizeof number];
    llvm::support::endian::write64le(bytes, number);
    parts.append(bytes, sizeof bytes);
  }

  void add(llvm::StringRef bytes) {
    llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
    add(hash.low64);
    add(hash.high64);
  }

  std::string hex() const {
    ChangeDigest whole;
    whole.add(parts);
    return llvm::toHex(whole.parts, /*LowerCase=*/true);
  }

private:
  std::string parts;
};

} // namespace dwarfcov
