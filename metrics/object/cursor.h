// Reads numbers and strings from a span of bytes, and throws at its end. This does the work of
// LLVM's DataExtractor, but inline, because the reader spends most of its time here.
#pragma once

#include "metrics/object/read_error.h"

#include "llvm/Support/Endian.h"

#include <cstring>

namespace dwarfcov {

struct Overrun : ReadError {
  Overrun() : ReadError("corrupt DWARF: an entry runs past the end of its unit or section") {}
};

class Cursor {
public:
  Cursor(const char *at, const char *end, bool little_endian)
      : at(at), end(end), order(little_endian ? llvm::endianness::little : llvm::endianness::big) {}

  Cursor(llvm::StringRef section, uint64_t offset, bool little_endian)
      : Cursor(section.begin(), section.end(), little_endian) {
    if (offset > section.size()) [[unlikely]]
      throw_corrupt("an offset lies outside its section");
    at += offset;
  }

  const char *position() const { return at; }
  size_t remaining() const { return end - at; }
  bool at_end() const { return at == end; }

  /// Moves on by `size` bytes, and returns where they start.
  const char *skip(uint64_t size) {
    if (size > remaining()) [[unlikely]]
      throw_overrun();
    return std::exchange(at, at + size);
  }

  llvm::StringRef bytes(uint64_t size) { return {skip(size), size}; }
  /// Reads a ULEB128 length, and then that many bytes.
  llvm::StringRef sized_bytes() { return bytes(uleb()); }
  uint8_t byte() { return *skip(1); }

  /// Returns a little-endian number of `size` bytes. Eight bytes must be readable at `from`.
  [[gnu::always_inline]] static uint64_t from_word(const char *from, unsigned size) {
    return llvm::support::endian::read64le(from) & masks[std::min(size, 8u)];
  }

  /// Here and in uleb(), bits past the 64th are dropped.
  [[gnu::always_inline]] uint64_t fixed(unsigned size) {
    // Sizes alternate in a way that no branch predictor follows, so we load a word and mask it.
    bool has_word = remaining() >= 8;
    const char *from = skip(size);
    if (has_word && order == llvm::endianness::little) [[likely]]
      return from_word(from, size);
    return assemble({from, size}, order);
  }

  [[gnu::always_inline]] uint64_t uleb() {
    uint64_t next = byte();
    uint64_t value = next & 0x7f;
    for (unsigned shift = 7; next >= 0x80; shift += 7) {
      next = byte();
      value |= shift < 64 ? (next & 0x7f) << shift : 0;
    }
    return value;
  }

  int64_t sleb() {
    const char *start = at;
    uint64_t value = uleb();
    size_t bits = 7 * (at - start);
    return bits < 64 && at[-1] & 0x40 ? value | ~uint64_t{0} << bits : value;
  }

  llvm::StringRef string() {
    const void *zero = at_end() ? nullptr : std::memchr(at, 0, remaining());
    if (!zero) [[unlikely]]
      throw_corrupt("a string has no end");
    return bytes(static_cast<const char *>(zero) - at + 1).drop_back();
  }

  /// Reads the length that opens a unit or a table, and returns a cursor on the rest of it.
  Cursor contribution(uint8_t &offset_size) {
    uint64_t length = fixed(4);
    offset_size = length == 0xffffffff ? 8 : 4;
    if (offset_size == 8)
      length = fixed(8);
    if (length > remaining())
      throw_error("truncated DWARF: a unit or table is longer than its section");
    const char *start = skip(length);
    return {start, at, order == llvm::endianness::little};
  }

private:
  [[noreturn, gnu::cold, gnu::noinline]] static void throw_overrun() { throw Overrun(); }

  static constexpr uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                       0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                       UINT64_MAX};

  [[gnu::noinline]] static uint64_t assemble(llvm::StringRef bytes, llvm::endianness order) {
    uint64_t value = 0;
    for (size_t index = 0; index < bytes.size(); ++index)
      value = value << 8 |
              static_cast<uint8_t>(
                  bytes[order == llvm::endianness::big ? index : bytes.size() - 1 - index]);
    return value;
  }

  const char *at;
  const char *end;
  llvm::endianness order;
};

} // namespace dwarfcov
