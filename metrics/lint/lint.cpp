#include "metrics/lint/lint.h"

#include "metrics/dwarf/declarations.h"
#include "metrics/dwarf/function_index.h"
#include "metrics/lint/unit_linter.h"
#include "proto/audit_counts.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace dwarfcov {
namespace {

using namespace lint;

/// A finding lists at most this many bytes of a malformed expression.
constexpr size_t max_listed_bytes = 64;

class Linter {
public:
  explicit Linter(const LintOptions &options)
      : options(options), file_names(options.reader.source_root, options.system_root) {}

  void add(const DebugInfo &info, const std::string &object) {
    unsigned threads = options.reader.threads;
    FunctionIndex index = index_functions(info, threads);
    throw_first(index.problems);

    MachineCode code(info);
    LinkedSymbols symbols(*info.binary().file);
    LintContext context = {info.code(), code, symbols, options.strict};
    std::deque<CodeReader> readers;
    for (unsigned worker = 0; worker < threads; ++worker)
      readers.emplace_back(code);
    std::vector<UnitFaults> units(info.units().size());
    throw_first(info.for_each_unit(threads, [&](const Unit &unit, size_t at, unsigned worker) {
      units[at] = lint_unit(unit, index.entries[at], context, readers[worker]);
    }));

    line_tables.clear();
    for (const UnitFaults &unit : units) {
      for (auto [sum, part] : llvm::zip(counts, unit.counts))
        sum += part;
      for (const Fault &fault :
           llvm::ArrayRef(unit.faults).take_front(UnitFaults::max_listed - audit.findings_size()))
        add_finding(fault, object);
    }
  }

  v1::Audit finish() && {
    audit.set_name("lint");
    for (auto [name, value] : llvm::zip(counter_names, counts))
      add_count(audit, name, value);
    audit.set_failed(audit.findings_size() > 0);
    return std::move(audit);
  }

private:
  void add_finding(const Fault &fault, const std::string &object) {
    Entry subject(fault.subject);
    Declaration function{Entry(fault.function)};
    Declaration declared = is_variable(subject.tag()) ? Declaration(subject) : function;

    v1::Finding &finding = *audit.add_findings();
    finding.set_kind(counter_names[fault.kind.index]);
    finding.set_unit(as_text(object));
    if (const Unit *unit = declared.file_unit) {
      const LineTable &table = line_tables.try_emplace(unit, *unit).first->second;
      finding.set_file(as_text(file_names.name_of(table.path_of(declared.file))));
    }
    finding.set_line(declared.line);
    finding.set_function(as_text(llvm::demangle(function.function_name())));
    finding.set_linkage_name(as_text(function.function_name()));
    if (is_variable(subject.tag()))
      finding.set_variable(as_text(declared.name()));
    finding.set_message(as_text(fault.message));
    if (!fault.expression.empty())
      finding.add_listing(llvm::toHex(fault.expression.take_front(max_listed_bytes), true));
  }

  const LintOptions &options;
  FileNames file_names;
  std::map<const Unit *, LineTable> line_tables;
  decltype(UnitFaults::counts) counts = {};
  v1::Audit audit;
};

} // namespace

llvm::Expected<v1::Audit> lint_file(const std::string &path, const LintOptions &options) {
  enable_all_disassemblers();
  Linter linter(options);
  if (llvm::Error error =
          visit_debug_info(path, options.reader, std::bind_front(&Linter::add, &linter)))
    return error;
  return std::move(linter).finish();
}

} // namespace dwarfcov
