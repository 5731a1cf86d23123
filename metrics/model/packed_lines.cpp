#include "metrics/model/packed_lines.h"

#include "llvm/Support/LEB128.h"

namespace dwarfcov {
namespace {

constexpr uint32_t long_skip = 7, many_stops = 3, new_place = 0x80;
constexpr size_t max_bytes_per_line = 1 + 4 * 5;

} // namespace

void pack_lines(llvm::ArrayRef<LineCounts> lines, llvm::SmallVectorImpl<char> &packed) {
  packed.resize_for_overwrite(lines.size() * max_bytes_per_line);
  auto *start = reinterpret_cast<uint8_t *>(packed.data()), *out = start;
  auto field = [&](uint32_t value, uint32_t escape) {
    if (value < escape)
      return value;
    out += llvm::encodeULEB128(value, out);
    return escape;
  };
  LineCounts previous;
  // A copy stays in registers, where a reference would be read again after each byte written.
  for (LineCounts line : lines) {
    uint8_t &head = *out++;
    uint32_t bits = field(line.line - previous.line - 1, long_skip);
    bits |= field(line.available_stops, many_stops) << 3;
    bits |= field(line.missing_stops, many_stops) << 5;
    if (line.place.bits() != previous.place.bits()) {
      out += llvm::encodeULEB128(line.place.bits(), out);
      bits |= new_place;
    }
    head = bits;
    previous = line;
  }
  packed.truncate(out - start);
}

bool unpack_lines(llvm::StringRef packed, LineList &lines) {
  const uint8_t *at = packed.bytes_begin(), *end = packed.bytes_end();
  bool is_whole = true;
  // LLVM's decoder is not inlined here, which would keep `at` in memory.
  auto number = [&] {
    uint32_t value = 0;
    for (unsigned shift = 0; at != end && shift < 32; shift += 7) {
      value |= (*at & 0x7fu) << shift;
      if (*at++ < 0x80)
        return value;
    }
    is_whole = false;
    return value;
  };
  auto field = [&](uint32_t bits, uint32_t escape) {
    return (bits & escape) == escape ? number() : bits & escape;
  };
  lines.resize_for_overwrite(packed.size());
  LineCounts *out = lines.begin();
  uint64_t line = 0;
  Place place;
  while (at != end) {
    uint8_t head = *at++;
    line += uint64_t{field(head, long_skip)} + 1;
    uint32_t available = field(head >> 3, many_stops);
    uint32_t missing = field(head >> 5, many_stops);
    if (head & new_place)
      place = Place(number());
    if (!is_whole || line > UINT32_MAX)
      break;
    *out++ = {static_cast<uint32_t>(line), available, missing, place};
  }
  lines.truncate(out - lines.begin());
  return is_whole && line <= UINT32_MAX;
}

} // namespace dwarfcov
