#include "metrics/object/sections.h"

#include "metrics/object/read_error.h"
#include "metrics/object/relocate.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/DataExtractor.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

using namespace llvm::object;

constexpr llvm::StringRef section_names[] = {
    "info", "types",    "abbrev", "str",      "str_offsets", "line",     "line_str",
    "loc",  "loclists", "ranges", "rnglists", "addr",        "cu_index", "tu_index"};

/// Real debug info shrinks to about a fifth, and deflate cannot pass 1032 to 1.
constexpr uint64_t max_compression_ratio = 1100;
/// A damaged header may claim any size, so no more than this is made ready before it is proven.
constexpr uint64_t likely_compression_ratio = 8;
constexpr size_t huge_page_bytes = size_t{2} << 20;

enum class Compression { none, zlib, zstd };

struct Piece {
  SectionRef source;
  Section section;
  llvm::StringRef stored;
  Compression compression = Compression::none;
  uint64_t size = 0;
  /// Where it goes, unless it can be read in place.
  char *destination = nullptr;
};

std::optional<Section> section_named(llvm::StringRef name, Half half) {
  name = name.ltrim("._");
  name.consume_front("z");
  if (!name.consume_front("debug_"))
    return std::nullopt;
  // Mach-O cuts names at 16 characters.
  if (name == "str_offs")
    name = "str_offsets";
  bool is_split = name.consume_back(".dwo") || name.ends_with("_index");
  const llvm::StringRef *found = llvm::find(section_names, name);
  if (found == std::end(section_names) || is_split != (half == Half::split))
    return std::nullopt;
  return static_cast<Section>(found - section_names);
}

Piece describe_piece(const ObjectFile &file, SectionRef source, Section section) {
  Piece piece = {source, section, take(source.getContents())};
  piece.size = piece.stored.size();
  uint64_t at = 0;
  if (file.isELF() && ELFSectionRef(source).getFlags() & llvm::ELF::SHF_COMPRESSED) {
    llvm::DataExtractor header(piece.stored, file.isLittleEndian(), file.getBytesInAddress());
    uint32_t type = header.getU32(&at);
    if (type != llvm::ELF::ELFCOMPRESS_ZLIB && type != llvm::ELF::ELFCOMPRESS_ZSTD)
      refuse(take(source.getName()) + " has an unknown kind of compression");
    piece.compression = type == llvm::ELF::ELFCOMPRESS_ZLIB ? Compression::zlib : Compression::zstd;
    at = file.getBytesInAddress();
    piece.size = header.getAddress(&at);
    at += file.getBytesInAddress();
  } else if (take(source.getName()).contains("zdebug_") && piece.stored.starts_with("ZLIB")) {
    piece.compression = Compression::zlib;
    at = 4;
    piece.size = llvm::DataExtractor(piece.stored, /*IsLittleEndian=*/false, 0).getU64(&at);
  }
  piece.stored = piece.stored.substr(at);
  if (piece.size > (1 << 20) + piece.stored.size() * max_compression_ratio)
    refuse(take(source.getName()) + " claims to be compressed more than 1100 to 1");
  return piece;
}

/// Faulting in hundreds of megabytes by small pages takes a third as long as decompressing them.
std::shared_ptr<char> allocate(size_t size) {
  bool is_huge = size >= huge_page_bytes;
  size = is_huge ? llvm::alignTo(size, huge_page_bytes) : std::max<size_t>(size, 1);
  void *memory = is_huge ? std::aligned_alloc(huge_page_bytes, size) : std::malloc(size);
  if (!memory)
    refuse("not enough memory for a section of " + llvm::Twine(size) + " bytes");
  if (is_huge)
    madvise(memory, size, MADV_HUGEPAGE);
  return {static_cast<char *>(memory), std::free};
}

/// For the whole pages among these bytes. It is only a hint, so failing does no harm.
void advise(llvm::StringRef bytes, int advice) {
  llvm::StringRef pages =
      bytes.substr(llvm::offsetToAlignedAddr(bytes.data(), llvm::Align(getpagesize())));
  if (size_t size = llvm::alignDown(pages.size(), getpagesize()))
    madvise(const_cast<char *>(pages.data()), size, advice);
}

void unpack(const Piece &piece) {
  bool is_whole = true;
  if (piece.compression == Compression::zlib) {
    std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor *)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    is_whole =
        libdeflate_zlib_decompress(decompressor.get(), piece.stored.data(), piece.stored.size(),
                                   piece.destination, piece.size, nullptr) == LIBDEFLATE_SUCCESS;
  } else if (piece.compression == Compression::zstd) {
    size_t size = piece.size;
    is_whole = !llvm::errorToBool(llvm::compression::zstd::decompress(
                   llvm::arrayRefFromStringRef(piece.stored),
                   reinterpret_cast<uint8_t *>(piece.destination), size)) &&
               size == piece.size;
  } else {
    llvm::copy(piece.stored, piece.destination);
  }
  if (!is_whole)
    refuse(take(piece.source.getName()) + " is corrupt and cannot be decompressed");
}

void unpack_all(std::vector<const Piece *> &pieces, bool is_mapped, unsigned threads) {
  llvm::sort(pieces, [](const Piece *a, const Piece *b) {
    return std::tie(b->size, a->section) < std::tie(a->size, b->section);
  });
  // The largest section takes longer than all the others, and only one thread can inflate it. So a
  // second thread first runs ahead of that one, and takes its page faults.
  if (threads > 1 && !pieces.empty() && pieces[0]->size >= huge_page_bytes)
    pieces.insert(pieces.begin() + 1, nullptr);
  auto job = [&](size_t at, unsigned) {
    if (!pieces[at])
      return advise(
          {pieces[0]->destination,
           std::min(pieces[0]->size, pieces[0]->stored.size() * likely_compression_ratio)},
          MADV_POPULATE_WRITE);
    unpack(*pieces[at]);
    // The file's bytes would otherwise stay in memory beside their copies.
    if (is_mapped)
      advise(pieces[at]->stored, MADV_DONTNEED);
  };
  refuse_first(run_jobs(pieces.size(), threads, job));
}

} // namespace

bool has_debug_info(const ObjectFile &file, Half half) {
  return llvm::any_of(file.sections(), [&](SectionRef section) {
    return section_named(take(section.getName()), half) == Section::info && section.getSize() > 0 &&
           !section.isVirtual();
  });
}

LoadedSections load_sections(const Object &object, Half half, unsigned threads) {
  const ObjectFile &file = *object.file;
  // Mach-O and WebAssembly objects already hold what their relocations would give.
  bool must_relocate =
      half == Half::main && file.isRelocatableObject() && (file.isELF() || file.isCOFF());
  std::array<std::vector<Piece>, static_cast<size_t>(Section::count)> pieces;
  for (SectionRef source : file.sections())
    if (std::optional<Section> section = section_named(take(source.getName()), half))
      if (!source.isVirtual())
        pieces[static_cast<size_t>(*section)].push_back(describe_piece(file, source, *section));

  uint64_t stored_bytes = 0;
  for (const std::vector<Piece> &parts : pieces)
    for (const Piece &piece : parts)
      stored_bytes += piece.stored.size();
  if (stored_bytes > object.input.bytes.size())
    refuse("truncated or corrupt file: its debug sections overlap");

  LoadedSections loaded;
  std::vector<const Piece *> to_unpack;
  PlacedPieces placed;
  for (auto [bytes, parts] : llvm::zip(loaded.sections.bytes, pieces)) {
    if (parts.empty())
      continue;
    if (parts.size() == 1 && parts[0].compression == Compression::none && !must_relocate) {
      bytes = parts[0].stored;
      continue;
    }
    uint64_t size = 0;
    for (const Piece &piece : parts)
      size += piece.size;
    char *start = loaded.memory.emplace_back(allocate(size)).get();
    bytes = {start, size};
    uint64_t offset = 0;
    for (Piece &piece : parts) {
      piece.destination = start + offset;
      placed[piece.source.getIndex()] = {{piece.destination, piece.size}, offset};
      to_unpack.push_back(&piece);
      offset += piece.size;
    }
  }

  bool is_mapped = object.input.file &&
                   object.input.file->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap;
  unpack_all(to_unpack, is_mapped, threads);
  if (must_relocate)
    relocate(file, placed);
  return loaded;
}

} // namespace dwarfcov
