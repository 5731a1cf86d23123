#include "metrics/frames/addresses.h"

#include "metrics/dwarf/line_table.h"
#include "metrics/model/filter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <filesystem>
#include <set>

namespace dwarfcov {
namespace {

/// "net/tcp.c" names "/src/net/tcp.c", and not "/src/ethernet/tcp.c".
bool names_file(llvm::StringRef given, const std::string &path) {
  if (llvm::sys::path::filename(path) != llvm::sys::path::filename(given))
    return false;
  std::string normal = std::filesystem::path(path).lexically_normal();
  llvm::StringRef rest = normal;
  return rest.consume_back(given) && (rest.empty() || rest.ends_with("/"));
}

std::vector<uint64_t> statements_on(const DebugInfo &info, const std::string &file, uint32_t line,
                                    unsigned threads) {
  struct Found {
    bool has_file = false;
    uint32_t next_line = UINT32_MAX;
    std::vector<uint64_t> addresses;
    LineRows rows;
  };
  std::vector<Found> by_worker(threads);
  throw_first(info.for_each_unit(threads, [&](const Unit &unit, size_t, unsigned worker) {
    LineTable table(unit);
    llvm::SmallVector<uint64_t> numbers;
    for (uint64_t number = 0; number <= table.file_count(); ++number)
      if (names_file(file, table.path_of(number)))
        numbers.push_back(number);
    if (numbers.empty())
      return;
    Found &found = by_worker[worker];
    found.has_file = true;
    table.read_rows(found.rows);
    for (const Sequence &sequence : found.rows.sequences)
      for (const LineRow &row : found.rows.rows_of(sequence).drop_back())
        if (row.is_stmt && row.line >= line && llvm::is_contained(numbers, row.file) &&
            info.code().has_code({sequence.begin, sequence.end})) {
          found.next_line = std::min(found.next_line, row.line);
          if (row.line == line)
            found.addresses.push_back(row.address);
        }
  }));

  std::set<uint64_t> addresses;
  uint32_t next_line = UINT32_MAX;
  for (const Found &found : by_worker) {
    addresses.insert(found.addresses.begin(), found.addresses.end());
    next_line = std::min(next_line, found.next_line);
  }
  if (llvm::none_of(by_worker, std::mem_fn(&Found::has_file)))
    throw_error("its debug info names no file '" + file + "'");
  if (addresses.empty())
    throw_error("no statement starts on " + file + ":" + llvm::Twine(line) +
                (next_line == UINT32_MAX ? ", or after it"
                                         : "; the next is on line " + std::to_string(next_line)));
  return {addresses.begin(), addresses.end()};
}

/// `name` is a symbol, or a C++ name with or without its parameters.
std::set<uint64_t> symbols_named(const DebugInfo &info, llvm::StringRef name) {
  // Demangling every symbol of a large library would take seconds.
  llvm::StringRef scoped = name.split('(').first.split('<').first;
  llvm::StringRef word = scoped.substr(scoped.rfind(':') + 1).ltrim('~');
  if (word.starts_with("operator"))
    word = "";
  std::set<uint64_t> addresses;
  for (const Object *object : {&info.binary(), &info.main_file()->object()})
    for (const llvm::object::SymbolRef &symbol : object->file->symbols()) {
      llvm::StringRef own = unwrap(symbol.getName());
      if (own != name &&
          !(own.contains(word) && (demangled(own) == name || demangled(own, false) == name)))
        continue;
      llvm::object::section_iterator section = unwrap(symbol.getSection());
      if (section == object->file->section_end())
        continue;
      uint64_t address = unwrap(symbol.getAddress());
      addresses.insert(info.code().is_linked()
                           ? address
                           : address - section->getAddress() + info.code().address_of(*section));
    }
  return addresses;
}

} // namespace

Addresses find_addresses(const DebugInfo &info, llvm::StringRef place, unsigned threads) {
  place = place.trim();
  if (Addresses found; !place.rsplit(':').second.getAsInteger(10, found.line) && found.line != 0) {
    std::string file = std::filesystem::path(place.rsplit(':').first.str()).lexically_normal();
    found.all = statements_on(info, file, found.line, threads);
    return found;
  }

  uint64_t offset = 0;
  auto [name, after] = place.rsplit('+');
  if (after.trim().getAsInteger(after.trim().starts_with_insensitive("0x") ? 0 : 10, offset))
    name = place;
  std::set<uint64_t> starts = symbols_named(info, name.trim());
  bool is_symbol = !starts.empty();
  llvm::StringRef digits = name.trim();
  digits.consume_front_insensitive("0x");
  if (uint64_t address = 0; !is_symbol && !digits.getAsInteger(16, address))
    starts = {address};
  if (starts.empty())
    throw_error("'" + place + "' is no ADDRESS or FILE:LINE, and there is no symbol '" + name +
                "'");

  Addresses found{.may_be_return_address = !is_symbol || offset != 0};
  for (uint64_t start : starts) {
    uint64_t address = start + offset;
    if (!info.code().has_code({address, address + 1}) &&
        !(found.may_be_return_address && address != 0 &&
          info.code().has_code({address - 1, address})))
      throw_error(
          "0x" + llvm::utohexstr(address, /*LowerCase=*/true) +
          " is outside its code; for an address of a running program, subtract where it was "
          "loaded, or give SYMBOL+OFFSET or a core file");
    found.all.push_back(address);
  }
  return found;
}

} // namespace dwarfcov
