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
/// A damaged header may claim any size, so pages are faulted in ahead only up to this ratio.
constexpr uint64_t likely_compression_ratio = 8;
constexpr size_t huge_page_bytes = size_t{2} << 20;

using Compression = llvm::DebugCompressionType;

struct InputSection {
  SectionRef source;
  Section section;
  llvm::StringRef stored;
  Compression compression = Compression::None;
  uint64_t size = 0;
  /// The memory to copy or decompress the section to, unless it can be read in place.
  char *destination = nullptr;
};

std::optional<Section> section_named(llvm::StringRef name, SectionSet set) {
  name = name.ltrim("._");
  name.consume_front("z");
  if (!name.consume_front("debug_"))
    return std::nullopt;
  // Mach-O cuts names at 16 characters.
  if (name == "str_offs")
    name = "str_offsets";
  bool is_split = name.consume_back(".dwo") || name.ends_with("_index");
  const llvm::StringRef *found = llvm::find(section_names, name);
  if (found == std::end(section_names) || is_split != (set == SectionSet::split))
    return std::nullopt;
  return static_cast<Section>(found - section_names);
}

InputSection describe_input(const ObjectFile &file, SectionRef source, Section section) {
  InputSection input = {source, section, unwrap(source.getContents())};
  input.size = input.stored.size();
  uint64_t at = 0;
  if (file.isELF() && ELFSectionRef(source).getFlags() & llvm::ELF::SHF_COMPRESSED) {
    llvm::DataExtractor header(input.stored, file.isLittleEndian(), file.getBytesInAddress());
    uint32_t type = header.getU32(&at);
    if (type != llvm::ELF::ELFCOMPRESS_ZLIB && type != llvm::ELF::ELFCOMPRESS_ZSTD)
      throw_error(unwrap(source.getName()) + " has an unknown kind of compression");
    input.compression = type == llvm::ELF::ELFCOMPRESS_ZLIB ? Compression::Zlib : Compression::Zstd;
    at = file.getBytesInAddress();
    input.size = header.getAddress(&at);
    at += file.getBytesInAddress();
  } else if (unwrap(source.getName()).contains("zdebug_") && input.stored.starts_with("ZLIB")) {
    input.compression = Compression::Zlib;
    at = 4;
    input.size = llvm::DataExtractor(input.stored, /*IsLittleEndian=*/false, 0).getU64(&at);
  }
  input.stored = input.stored.substr(at);
  if (input.size > (1 << 20) + input.stored.size() * max_compression_ratio)
    throw_error(unwrap(source.getName()) + " claims to be compressed more than 1100 to 1");
  return input;
}

/// Faulting in hundreds of megabytes by small pages takes a third as long as decompressing them.
std::shared_ptr<char> allocate(size_t size) {
  bool is_huge = size >= huge_page_bytes;
  size = is_huge ? llvm::alignTo(size, huge_page_bytes) : std::max<size_t>(size, 1);
  void *memory = is_huge ? std::aligned_alloc(huge_page_bytes, size) : std::malloc(size);
  if (!memory)
    throw_error("not enough memory for a section of " + llvm::Twine(size) + " bytes");
  if (is_huge)
    madvise(memory, size, MADV_HUGEPAGE);
  return {static_cast<char *>(memory), std::free};
}

/// Calls madvise for the whole pages among these bytes. It is only a hint, so it may fail.
void advise(llvm::StringRef bytes, int advice) {
  llvm::StringRef pages =
      bytes.substr(llvm::offsetToAlignedAddr(bytes.data(), llvm::Align(getpagesize())));
  if (size_t size = llvm::alignDown(pages.size(), getpagesize()))
    madvise(const_cast<char *>(pages.data()), size, advice);
}

void unpack(const InputSection &input) {
  bool is_whole = true;
  if (input.compression == Compression::Zlib) {
    std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor *)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    is_whole =
        libdeflate_zlib_decompress(decompressor.get(), input.stored.data(), input.stored.size(),
                                   input.destination, input.size, nullptr) == LIBDEFLATE_SUCCESS;
  } else if (input.compression == Compression::Zstd) {
    size_t size = input.size;
    is_whole = !llvm::errorToBool(llvm::compression::zstd::decompress(
                   llvm::arrayRefFromStringRef(input.stored),
                   reinterpret_cast<uint8_t *>(input.destination), size)) &&
               size == input.size;
  } else {
    llvm::copy(input.stored, input.destination);
  }
  if (!is_whole)
    throw_corrupt_compression(unwrap(input.source.getName()));
}

/// Drops these bytes of a file from memory, where they would otherwise stay beside their copies.
void release(const Input &input, llvm::StringRef stored) {
  if (input.file && input.file->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
    advise(stored, MADV_DONTNEED);
}

/// `streamed` is the section that another thread is inflating meanwhile, if any.
void unpack_all(std::vector<const InputSection *> &inputs, const InputSection *streamed,
                const Input &file, unsigned threads) {
  llvm::sort(inputs, [](const InputSection *a, const InputSection *b) {
    return std::tie(b->size, a->section) < std::tie(a->size, b->section);
  });
  // The largest section takes longer than all the others, and only one thread can inflate it. So a
  // second thread first runs ahead of that one, and takes its page faults.
  const InputSection *largest = streamed || inputs.empty() ? streamed : inputs[0];
  if (threads > 1 && largest && largest->size >= huge_page_bytes)
    inputs.insert(inputs.begin() + !streamed, nullptr);
  auto job = [&](size_t at, unsigned) {
    if (!inputs[at])
      return advise({largest->destination,
                     std::min(largest->size, largest->stored.size() * likely_compression_ratio)},
                    MADV_POPULATE_WRITE);
    unpack(*inputs[at]);
    release(file, inputs[at]->stored);
  };
  throw_first(run_jobs(inputs.size(), threads, job));
}

} // namespace

bool has_debug_info(const ObjectFile &file, SectionSet set) {
  return llvm::any_of(file.sections(), [&](SectionRef section) {
    return section_named(unwrap(section.getName()), set) == Section::info &&
           section.getSize() > 0 && !section.isVirtual();
  });
}

LoadedSections load_sections(const Object &object, SectionSet set, unsigned threads,
                             Loading loading) {
  const ObjectFile &file = *object.file;
  // Mach-O and WebAssembly objects already hold what their relocations would give.
  bool must_relocate =
      set == SectionSet::main && file.isRelocatableObject() && (file.isELF() || file.isCOFF());
  std::array<std::vector<InputSection>, static_cast<size_t>(Section::count)> inputs;
  uint64_t stored_bytes = 0;
  for (SectionRef source : file.sections()) {
    std::optional<Section> section = section_named(unwrap(source.getName()), set);
    if (!section || source.isVirtual())
      continue;
    InputSection input = describe_input(file, source, *section);
    stored_bytes += input.stored.size();
    inputs[static_cast<size_t>(*section)].push_back(input);
  }
  if (stored_bytes > object.input.bytes.size())
    throw_error("truncated or corrupt file: its debug sections overlap");

  LoadedSections loaded;
  std::vector<const InputSection *> to_unpack;
  const InputSection *streamed = nullptr;
  PlacedSections placed;
  for (auto [bytes, parts] : llvm::zip(loaded.sections.bytes, inputs)) {
    if (parts.empty())
      continue;
    if (parts.size() == 1 && parts[0].compression == Compression::None && !must_relocate) {
      bytes = parts[0].stored;
      continue;
    }
    uint64_t size = 0;
    for (const InputSection &input : parts)
      size += input.size;
    char *start = loaded.memory.emplace_back(allocate(size)).get();
    bytes = {start, size};
    if (InputSection &input = parts[0];
        loading == Loading::streamed && threads > 1 && !must_relocate && parts.size() == 1 &&
        input.section == Section::info && input.compression == Compression::Zlib && size > 0) {
      input.destination = start;
      streamed = &input;
      loaded.info_stream = std::make_unique<StreamedSection>(
          unwrap(input.source.getName()).str(), input.stored, llvm::MutableArrayRef(start, size),
          std::bind_front(release, object.input));
      continue;
    }
    uint64_t offset = 0;
    for (InputSection &input : parts) {
      input.destination = start + offset;
      placed[input.source.getIndex()] = {{input.destination, input.size}, offset};
      to_unpack.push_back(&input);
      offset += input.size;
    }
  }

  unpack_all(to_unpack, streamed, object.input, threads);
  if (must_relocate)
    relocate(file, placed);
  return loaded;
}

} // namespace dwarfcov
