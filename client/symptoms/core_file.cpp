#include "client/symptoms/core_file.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/BinaryFormat/Magic.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace dwarfcov {
namespace {

constexpr size_t max_frames = 1000;
/// A core has this much of each ELF file that was loaded.
constexpr size_t dumped_header_bytes = 4096;

class ElfFile {
public:
  explicit ElfFile(const std::string &path)
      : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
        elf(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr)) {}
  ElfFile(const ElfFile &) = delete;
  ~ElfFile() {
    elf_end(elf);
    close(descriptor);
  }

  llvm::StringRef bytes() const {
    size_t size = 0;
    const char *data = elf_rawfile(elf, &size);
    return {data, size};
  }

  const int descriptor;
  Elf *const elf;
};

/// Returns bytes of the file's first page that stripping leaves alone: its build id, or else its
/// program headers, which change with the size of its code and data.
llvm::StringRef fingerprint_of(const ElfFile &file, const GElf_Ehdr &header) {
  const void *id = nullptr;
  if (ssize_t size = dwelf_elf_gnu_build_id(file.elf, &id); size > 0) {
    llvm::StringRef bytes(static_cast<const char *>(id), size);
    if (file.bytes().take_front(dumped_header_bytes).contains(bytes))
      return bytes;
  }
  return file.bytes().substr(header.e_phoff, header.e_phnum * header.e_phentsize);
}

/// Returns where the file with that fingerprint was loaded.
std::optional<uint64_t> find_in_core(const ElfFile &core, llvm::StringRef fingerprint) {
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(core.elf, index, &segment); ++index)
    if (llvm::StringRef start =
            core.bytes().substr(segment.p_offset, segment.p_filesz).take_front(dumped_header_bytes);
        segment.p_type == PT_LOAD && start.starts_with(ELFMAG) && start.contains(fingerprint))
      return segment.p_vaddr;
  return std::nullopt;
}

bool is_cut_short(const ElfFile &core) {
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(core.elf, index, &segment); ++index)
    if (segment.p_offset + segment.p_filesz > core.bytes().size())
      return true;
  return false;
}

struct Unwinding {
  Dwfl *session;
  const std::string &binary;
  Dwfl_Module *own_module;
  CrashedStack stack = {};
};

int add_frame(Dwfl_Frame *state, void *context) {
  auto &[session, binary, own_module, stack] = *static_cast<Unwinding *>(context);
  Dwarf_Addr pc = 0, bias = 0;
  bool is_interrupted = false;
  if (!dwfl_frame_pc(state, &pc, &is_interrupted))
    return -1;
  ReturnPoint &point = stack.frames.emplace_back(ReturnPoint{.is_in_call = !is_interrupted});
  if (Dwfl_Module *module = dwfl_addrmodule(session, pc - point.is_in_call);
      module && dwfl_module_getelf(module, &bias)) {
    const char *file = nullptr;
    const char *name =
        dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, &file, nullptr);
    point.binary = module == own_module ? binary : file ? file : name;
    point.symbol = llvm::StringRef(dwfl_module_addrname(module, pc - point.is_in_call));
  }
  point.address = pc - bias;
  if (stack.frames.size() == max_frames)
    stack.problem = "only the innermost " + std::to_string(max_frames) + " frames are listed";
  return point.symbol == "main" || !stack.problem.empty() ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/// The thread that got the signal is the first.
int unwind_first_thread(Dwfl_Thread *thread, void *context) {
  if (dwfl_thread_getframes(thread, add_frame, context) < 0)
    static_cast<Unwinding *>(context)->stack.problem =
        std::string("the stack cannot be followed any further: ") + dwfl_errmsg(-1);
  return DWARF_CB_ABORT;
}

} // namespace

bool is_core_file(const std::string &path) {
  llvm::file_magic magic;
  return std::filesystem::is_regular_file(path) && !llvm::identify_magic(path, magic) &&
         magic == llvm::file_magic::elf_core;
}

llvm::Expected<CrashedStack> unwind_core(const std::string &core_path, const std::string &binary) {
  elf_version(EV_CURRENT);
  ElfFile program(binary);
  GElf_Ehdr header;
  if (!gelf_getehdr(program.elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
    return llvm::createStringError(binary + (program.descriptor < 0
                                                 ? ": cannot be opened"
                                                 : ": is no ELF program or shared library"));
  ElfFile core(core_path);
  if (is_cut_short(core))
    return llvm::createStringError(core_path +
                                   ": is cut short; raise `ulimit -c`, or make room on the disk");
  std::optional<uint64_t> loaded_at = find_in_core(core, fingerprint_of(program, header));
  if (!loaded_at)
    return llvm::createStringError(core_path +
                                   ": is a core file of another build or program than " + binary);

  // Only the files that the core itself names are opened, and nothing is downloaded.
  const Dwfl_Callbacks callbacks = {.find_elf = [](auto...) { return -1; },
                                    .find_debuginfo = [](auto...) { return -1; }};
  Dwfl *session = dwfl_begin(&callbacks);
  llvm::scope_exit end([&] { dwfl_end(session); });
  bool is_library =
      llvm::StringRef(std::filesystem::path(binary).filename().native()).contains(".so");
  if (dwfl_core_file_report(session, core.elf, is_library ? nullptr : binary.c_str()) < 0 ||
      dwfl_report_end(session, nullptr, nullptr) != 0 ||
      dwfl_core_file_attach(session, core.elf) < 0)
    return llvm::createStringError(core_path + ": cannot be read: " + dwfl_errmsg(-1));
  Unwinding unwinding{session, binary, dwfl_addrmodule(session, *loaded_at)};
  dwfl_getthreads(session, unwind_first_thread, &unwinding);
  if (unwinding.stack.frames.empty())
    return llvm::createStringError(core_path + ": has no thread whose stack can be read");
  return unwinding.stack;
}

} // namespace dwarfcov
