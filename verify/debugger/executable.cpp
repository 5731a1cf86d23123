// Loads an ELF executable with LLVM's readers, and rejects one that verify cannot judge.
#include "verify/debugger/executable.h"

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/DebugInfo/DWARF/DWARFDebugFrame.h"
#include "llvm/Object/ELFObjectFile.h"

namespace dwarfcov::verify {
namespace {

using llvm::object::ELFObjectFileBase;

llvm::Error read_sections(const ELFObjectFileBase &elf, Executable &executable) {
  for (llvm::object::ELFSectionRef section : elf.sections()) {
    // The build id is a digest of the debug info too.
    if (!(section.getFlags() & llvm::ELF::SHF_ALLOC) || section.getType() == llvm::ELF::SHT_NOTE)
      continue;
    llvm::Expected<llvm::StringRef> contents = section.isBSS() ? "" : section.getContents();
    if (!contents)
      return contents.takeError();
    llvm::StringRef name = llvm::expectedToOptional(section.getName()).value_or("");
    executable.sections.push_back(
        {name.str(), section.getAddress(), section.getSize(), section.isText(), contents->str()});
    if (name == ".interp")
      executable.interpreter = contents->split('\0').first;
  }
  return llvm::Error::success();
}

void read_symbols(const ELFObjectFileBase &elf, Executable &executable) {
  for (const llvm::object::ELFSymbolRef &symbol : elf.symbols()) {
    std::optional<llvm::StringRef> name = llvm::expectedToOptional(symbol.getName());
    std::optional<uint64_t> address = llvm::expectedToOptional(symbol.getAddress());
    std::optional<uint32_t> flags = llvm::expectedToOptional(symbol.getFlags());
    if (!name || !address || !flags)
      continue;
    if (!(*flags & llvm::object::SymbolRef::SF_Undefined))
      executable.symbols.emplace(*name, *address);
    else if (symbol.getBinding() != llvm::ELF::STB_WEAK)
      executable.imports.push_back(name->split('@').first.str());
  }
}

void read_unwind_rows(const llvm::DWARFDebugFrame &section, Executable &executable) {
  const Target &target = *executable.target;
  for (const llvm::dwarf::FrameEntry &entry : section.entries()) {
    const auto *fde = llvm::dyn_cast<llvm::dwarf::FDE>(&entry);
    if (!fde || !fde->getLinkedCIE() || fde->getInitialLocation() == 0)
      continue;
    uint64_t end = target.code_address(fde->getInitialLocation()) + fde->getAddressRange();
    unsigned column = fde->getLinkedCIE()->getReturnAddressRegister();
    if (auto table = llvm::expectedToOptional(llvm::dwarf::createUnwindTable(fde)))
      for (const llvm::dwarf::UnwindRow &row : *table)
        executable.unwind_rows[target.code_address(row.getAddress())] = {end, column, row};
  }
}

} // namespace

AddressRange Executable::extent(bool code_only) const {
  AddressRange range = {UINT64_MAX, 0};
  for (const Section &section : sections)
    if (section.is_code || !code_only)
      range = {std::min(range.begin, section.address),
               std::max(range.end, section.address + section.size_bytes)};
  return range;
}

const UnwindRow *Executable::unwind_row_at(uint64_t address) const {
  auto after = unwind_rows.upper_bound(address);
  const UnwindRow *row = after == unwind_rows.begin() ? nullptr : &std::prev(after)->second;
  return row && address < row->function_end ? row : nullptr;
}

llvm::Expected<Executable> load_executable(const std::string &path, const FunctionChoice &choice) {
  auto file = llvm::object::ObjectFile::createObjectFile(path);
  if (!file)
    return llvm::createFileError(path, file.takeError());
  auto [object, buffer] = file->takeBinary();
  const auto *elf = llvm::dyn_cast<ELFObjectFileBase>(object.get());
  Executable executable = {.path = path, .file = std::move(buffer)};
  if (elf && elf->isLittleEndian())
    executable.target = find_target(elf->getEMachine(), elf->getBytesInAddress());
  if (!executable.target)
    return cannot_run(object->getFileFormatName() + " programs for " +
                      llvm::Triple::getArchTypeName(object->getArch()));
  if (elf->getEType() != llvm::ELF::ET_EXEC)
    return llvm::createStringError("the flags must link a program at a fixed address; remove "
                                   "-c, -shared or -static-pie");

  if (llvm::Error error = elf->getStartAddress().moveInto(executable.entry))
    return error;
  if (llvm::Error error = read_sections(*elf, executable))
    return llvm::createFileError(path, std::move(error));
  read_symbols(*elf, executable);

  std::string problem;
  executable.dwarf = llvm::DWARFContext::create(
      *elf, llvm::DWARFContext::ProcessDebugRelocations::Ignore, nullptr, "",
      [&](llvm::Error error) { problem = llvm::toString(std::move(error)); }, llvm::consumeError);
  llvm::DWARFContext &dwarf = *executable.dwarf;
  executable.debug_info =
      std::make_unique<DebugInfo>(dwarf, executable.extent(/*code_only=*/true), choice);
  for (auto section : {llvm::expectedToOptional(dwarf.getEHFrame()),
                       llvm::expectedToOptional(dwarf.getDebugFrame())})
    if (section)
      read_unwind_rows(**section, executable);
  if (!problem.empty())
    return llvm::createStringError("the compiler's debug info is malformed: " + problem);
  if (!choice.takes_all() &&
      llvm::none_of(executable.debug_info->functions(), std::mem_fn(&Function::is_chosen)))
    return llvm::createStringError(choice.names.empty()
                                       ? "the named files define no function that has code; name "
                                         "one of their headers with --function"
                                       : "no function that matches " +
                                             llvm::join(choice.names, " or ") + " has code");
  if (llvm::all_of(executable.debug_info->functions(),
                   [](const Function &function) { return function.frame_base.operations.empty(); }))
    return llvm::createStringError("the program has no debug info for its variables; remove -g0, "
                                   "-g1 or -s from the flags");
  return executable;
}

} // namespace dwarfcov::verify
