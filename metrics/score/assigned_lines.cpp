#include "metrics/score/assigned_lines.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {

llvm::Expected<AssignedLines> AssignedLines::parse(llvm::StringRef text) {
  AssignedLines assigned;
  for (llvm::StringRef record : llvm::split(text, '\n')) {
    if (record.empty())
      continue;
    auto [variable, numbers] = record.rsplit('\t');
    std::vector<uint32_t> &lines = assigned.lines_by_variable[variable];
    for (llvm::StringRef number : llvm::split(numbers, ' '))
      if (variable.count('\t') != 2 || number.getAsInteger(10, lines.emplace_back()))
        return llvm::createStringError("malformed record of assigned lines");
  }
  for (auto &entry : assigned.lines_by_variable)
    llvm::sort(entry.second);
  return assigned;
}

llvm::ArrayRef<uint32_t> AssignedLines::unassigned(const SourceVariable &variable) const {
  if (lines_by_variable.empty() || variable.key.is_parameter)
    return {};
  llvm::SmallString<256> key;
  (variable.function->key.name + "\t" + variable.key.name + "\t" + llvm::Twine(variable.key.line))
      .toVector(key);
  auto found = lines_by_variable.find(key);
  if (found == lines_by_variable.end())
    return {};
  return found->second;
}

} // namespace dwarfcov
