#include "metrics/object/streamed_section.h"

#include "metrics/object/read_error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"

#include <gtest/gtest.h>
#include <random>

namespace dwarfcov {
namespace {

std::string text_of(size_t size) {
  std::minstd_rand chance(size);
  std::string text(size, '\0');
  for (char &letter : text)
    letter = static_cast<char>('a' + chance() % 7);
  return text;
}

/// LLVM compresses with zlib itself, which shares no code with the inflater.
std::string compressed(llvm::StringRef text, int level) {
  llvm::SmallVector<uint8_t, 0> stream;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), stream, level);
  return llvm::toStringRef(stream).str();
}

/// Returns nothing if the stream is refused. Either way, no byte past `size` may be written.
std::optional<std::string> inflated(llvm::StringRef stream, size_t size) {
  const std::string guard(512, '!');
  std::string memory = std::string(size, '\0') + guard;
  bool is_whole = true;
  try {
    StreamedSection(".debug_info", stream, {memory.data(), size}, [](llvm::StringRef) {
    }).wait_for(size);
  } catch (const ReadError &) {
    is_whole = false;
  }
  EXPECT_EQ(memory.substr(size), guard);
  return is_whole ? std::optional(memory.substr(0, size)) : std::nullopt;
}

TEST(StreamedSection, EndsAtAnyDistanceFromAStep) {
  const std::string longest = text_of((1 << 19) + 300);
  for (size_t size : {1, 65'536, (1 << 19) - 1, 1 << 19, (1 << 19) + 1, (1 << 19) + 300}) {
    std::string text = longest.substr(0, size);
    for (int level : {0, 1})
      EXPECT_TRUE(inflated(compressed(text, level), size) == text) << size << " " << level;
  }
}

TEST(StreamedSection, TakesEmptyBlocksAfterTheLastByte) {
  // A stored block of "a", 300,000 empty ones, and the checksum: the end comes steps after the "a".
  std::string stream("\x78\x01\x00\x01\x00\xfe\xff"
                     "a",
                     8);
  for (int block = 0; block < 300'000; ++block)
    stream.append("\x00\x00\x00\xff\xff", 5);
  stream.append("\x01\x00\x00\xff\xff\x00\x62\x00\x62", 9);
  EXPECT_EQ(inflated(stream, 1), "a");
}

TEST(StreamedSection, EveryTruncationIsRefused) {
  std::string stream = compressed(text_of(600), 6);
  for (size_t size = 0; size < stream.size(); ++size)
    EXPECT_FALSE(inflated(stream.substr(0, size), 600)) << size;
}

TEST(StreamedSection, AFlippedBitIsRefusedUnlessTheChecksumHolds) {
  std::string text = text_of(600), stream = compressed(text, 6);
  for (size_t bit = 0; bit < 8 * stream.size(); bit += 3) {
    std::string damaged = stream;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    std::string result = inflated(damaged, text.size()).value_or(text);
    // The checksum is weak, and "cdd" has that of "dbe". Such damage passes zlib too.
    EXPECT_TRUE(result == text || compressed(result, 0).ends_with(stream.substr(stream.size() - 4)))
        << bit;
  }
}

} // namespace
} // namespace dwarfcov
