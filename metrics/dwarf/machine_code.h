// Finds a function's calls, where control joins, and where the stack and frame pointers change, by
// decoding its instructions. Call frame information would be quicker to read, but it says nothing
// of the stack pointer once there is a frame pointer, nor of ARM and MIPS epilogues.
#pragma once

#include "metrics/abi/abi.h"
#include "metrics/dwarf/debug_info.h"
#include "metrics/object/disassembler.h"

#include <map>
#include <set>

namespace dwarfcov {

/// An instruction, with its delay slot, that writes a register and goes on to the next.
struct RegisterChange {
  enum class Part {
    /// The straight run from the function's entry.
    prologue,
    /// The code between two calls, or between a call and a branch.
    body,
    /// An epilogue, or a prologue that shrink-wrapping has moved.
    other,
  };
  Range instruction;
  uint64_t number = 0;
  Part part = Part::other;
};

struct CallInstruction {
  Range instruction;
  /// The address that a direct call names. In an object, the linker may yet change it.
  std::optional<uint64_t> target;
  /// A branch may lead to its return address, so the code there is no proof that it returns.
  bool may_not_return = false;
};

/// Both lists are sorted by address.
struct FunctionCode {
  std::vector<RegisterChange> changes;
  std::vector<CallInstruction> calls;
};

/// The code of one object. All threads may share it.
class MachineCode {
public:
  explicit MachineCode(const DebugInfo &info);

  const llvm::object::ObjectFile &file;
  const Abi &abi;

  bool is_supported() const { return !abi.results.empty(); }

  /// Returns false for a separate debug file, and for ARM code whose mapping symbols were stripped.
  bool is_readable() const { return is_supported() && !sections.empty(); }

  struct CodeSpan {
    enum class Kind { code, thumb, data };
    Kind kind = Kind::data;
    llvm::StringRef bytes;
  };
  /// Returns any bytes from `address` to the end of its section or the next mapping symbol.
  CodeSpan span_at(uint64_t address) const;
  /// Whether a symbol of ARM code says that the machine outliner made the function at `address`.
  bool is_outlined(uint64_t address) const { return outlined.contains(address); }

private:
  void read_mapping_symbols(const llvm::object::ObjectFile &symbols, const CodeMap &code);

  std::map<uint64_t, llvm::StringRef> sections;
  std::map<uint64_t, CodeSpan::Kind> mapping;
  std::set<uint64_t> outlined;
};

/// Decodes the instructions of functions. A reader serves one thread.
class CodeReader {
public:
  explicit CodeReader(const MachineCode &code) : code(code) {}

  /// Finds the calls, and the changes of the stack pointer and `frame_base`, which may be the same
  /// register. Returns nothing if an instruction cannot be decoded.
  std::optional<FunctionCode> read(RangeSpan ranges, uint64_t entry, uint64_t frame_base);

  const MachineCode &code;

private:
  struct Instruction;

  std::optional<Instruction> decode(uint64_t address, const MachineCode::CodeSpan &span,
                                    uint64_t frame_base);

  /// The second disassembler is for Thumb code.
  std::array<std::unique_ptr<Disassembler>, 2> disassemblers;
  /// This maps LLVM's number of a register to DWARF's for the whole register that it is part of.
  std::vector<int64_t> dwarf_numbers;
};

} // namespace dwarfcov
