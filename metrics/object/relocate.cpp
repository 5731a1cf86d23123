// Debug sections use only the plainest relocations, and on every target their names say what they
// do: R_X86_64_32 stores 32 bits, and R_RISCV_SUB16 subtracts from 16. So one rule over names
// serves all targets. LLVM's resolver gives a value, but not how many bytes it is to replace.
#include "metrics/object/relocate.h"

#include "metrics/object/code_map.h"
#include "metrics/object/elf.h"
#include "metrics/object/read_error.h"

#include "llvm/Support/LEB128.h"

namespace dwarfcov {
namespace {

using namespace llvm::object;

struct RelocationAction {
  enum { ignore, set, add, subtract } operation = ignore;
  /// The width of the field, or 0 for a ULEB128 number, which keeps its length.
  unsigned bits = 0;
};

RelocationAction action_named(llvm::StringRef full_name) {
  // MIPS64 has three types in each relocation.
  llvm::StringRef name = full_name.split('/').first;
  // The offsets of thread-local variables do not matter to us.
  // Nor do AVR's differences, which are already in place unless the linker shortens the code.
  for (llvm::StringRef ignored : {"NONE", "TLS", "DTP", "RELAX", "_SECTION", "AVR_DIFF"})
    if (name.contains(ignored))
      return {};
  name.consume_back("_BYTE"); // This is how MSP430 names a field that may be unaligned.
  llvm::StringRef last = name.rsplit('_').second;
  if (last == "SECREL" || last == "REFLONG")
    return {RelocationAction::set, 32};
  if (last == "REFQUAD")
    return {RelocationAction::set, 64};
  if (last == "ULEB128")
    return {name.contains("_SUB_")   ? RelocationAction::subtract
            : name.contains("_ADD_") ? RelocationAction::add
                                     : RelocationAction::set};

  size_t digits = last.find_first_of("0123456789");
  llvm::StringRef verb = last.take_front(digits);
  unsigned bits = 0;
  if (last.substr(digits).getAsInteger(10, bits) ||
      !llvm::is_contained({6u, 8u, 16u, 24u, 32u, 64u}, bits) ||
      !llvm::is_contained({"", "ABS", "ADDR", "DIR", "UA", "SET", "ADD", "SUB"}, verb))
    throw_error("its debug info has a relocation that we cannot apply: " + full_name);
  return {verb == "ADD"   ? RelocationAction::add
          : verb == "SUB" ? RelocationAction::subtract
                          : RelocationAction::set,
          bits};
}

uint64_t combine(RelocationAction action, uint64_t old, uint64_t value) {
  return action.operation == RelocationAction::add        ? old + value
         : action.operation == RelocationAction::subtract ? old - value
                                                          : value;
}

void apply_to_uleb(RelocationAction action, llvm::MutableArrayRef<char> field, uint64_t value) {
  auto *bytes = reinterpret_cast<uint8_t *>(field.data());
  unsigned length = 0;
  const char *error = nullptr;
  // Ten bytes hold 64 bits, and LLVM's decoder shifts too far on more.
  const uint8_t *end = bytes + std::min<size_t>(field.size(), 10);
  value = combine(action, llvm::decodeULEB128(bytes, &length, end, &error), value);
  if (error)
    throw_error("a relocated number is too long, or lies outside its debug section");
  llvm::encodeULEB128(value & llvm::maskTrailingOnes<uint64_t>(std::min(7 * length, 64u)), bytes,
                      length);
}

void apply(RelocationAction action, llvm::MutableArrayRef<char> field, uint64_t value,
           bool little_endian) {
  if (action.bits == 0)
    return apply_to_uleb(action, field, value);
  unsigned size = (action.bits + 7) / 8;
  if (size > field.size())
    throw_error("a relocation lies outside its debug section");
  auto shift = [&](unsigned at) { return 8 * (little_endian ? at : size - 1 - at); };
  uint64_t old = 0;
  for (unsigned at = 0; at < size; ++at)
    old |= uint64_t{static_cast<uint8_t>(field[at])} << shift(at);
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(action.bits);
  value = (old & ~mask) | (combine(action, old, value) & mask);
  for (unsigned at = 0; at < size; ++at)
    field[at] = value >> shift(at);
}

class Relocator {
public:
  Relocator(const ObjectFile &file, const PlacedSections &pieces)
      : file(file), pieces(pieces), code(file) {}

  void apply_all(SectionRef relocations, llvm::MutableArrayRef<char> bytes) {
    std::optional<bool> has_addends;
    for (RelocationRef relocation : relocations.relocations()) {
      RelocationAction action = action_of(relocation);
      if (action.operation == RelocationAction::ignore)
        continue;
      if (!has_addends)
        has_addends = elf_addend(relocation).has_value();
      uint64_t value = address_of(relocation.getSymbol());
      if (*has_addends)
        value += unwrap(ELFRelocationRef(relocation).getAddend());
      else if (action.operation == RelocationAction::set)
        action.operation = RelocationAction::add;
      apply(action, bytes.drop_front(std::min<uint64_t>(relocation.getOffset(), bytes.size())),
            value, file.isLittleEndian());
    }
  }

private:
  RelocationAction action_of(RelocationRef relocation) {
    auto [known, is_new] = actions.try_emplace(relocation.getType());
    if (is_new) {
      llvm::SmallString<32> name;
      relocation.getTypeName(name);
      known->second = action_named(name);
    }
    return known->second;
  }

  uint64_t address_of(symbol_iterator symbol) {
    if (symbol == file.symbol_end())
      return 0;
    // Most relocations in a row use the same section's symbol.
    if (last_symbol == *symbol)
      return last_address;
    last_symbol = *symbol;
    section_iterator section = unwrap(symbol->getSection());
    last_address = unwrap(symbol->getValue());
    if (section != file.section_end()) {
      auto piece = pieces.find(section->getIndex());
      last_address += piece != pieces.end() ? piece->second.offset : code.address_of(*section);
    }
    return last_address;
  }

  const ObjectFile &file;
  const PlacedSections &pieces;
  CodeMap code;
  llvm::DenseMap<uint64_t, RelocationAction> actions;
  std::optional<SymbolRef> last_symbol;
  uint64_t last_address = 0;
};

} // namespace

void relocate(const ObjectFile &file, const PlacedSections &pieces) {
  Relocator relocator(file, pieces);
  for (SectionRef section : file.sections()) {
    section_iterator target = unwrap(section.getRelocatedSection());
    if (target == file.section_end())
      continue;
    if (auto piece = pieces.find(target->getIndex()); piece != pieces.end())
      relocator.apply_all(section, piece->second.bytes);
  }
}

} // namespace dwarfcov
