#include "metrics/lint/lint.h"

#include "metrics/dwarf/declarations.h"
#include "metrics/dwarf/function_index.h"
#include "metrics/lint/unit_linter.h"
#include "metrics/model/filter.h"
#include "metrics/model/parallel.h"
#include "proto/audit_counts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace dwarfcov {
namespace {

using namespace lint;

/// Of a malformed expression.
constexpr size_t max_listed_bytes = 64;

class Auditor {
public:
  explicit Auditor(const LintOptions &options)
      : options(options), file_names(options.reader.source_root, options.system_root) {}

  /// False if the object has no debug info.
  bool add(const Input &input) {
    const AnalyzeOptions &settings = options.reader;
    DebugInfo info(parse_object(input), {settings.debug_directories, settings.architecture},
                   settings.threads);
    FunctionIndex index = index_functions(info, settings.threads);
    for (const std::string &problem :
         llvm::concat<const std::string>(info.problems(), index.problems))
      refuse(problem);

    MachineCode code(info);
    LintContext context = {info.code(), code, options.strict};
    std::deque<CodeReader> readers;
    for (unsigned worker = 0; worker < settings.threads; ++worker)
      readers.emplace_back(code);
    std::vector<UnitFaults> units(info.units().size());
    for (const std::string &problem :
         run_jobs(units.size(), settings.threads, [&](size_t at, unsigned worker) {
           const Unit &unit = *info.units()[at];
           units[at] = reading(describe_unit(unit), [&] {
             return lint_unit(unit, index.entries[at], context, readers[worker]);
           });
         }))
      refuse(problem);

    line_tables.clear();
    for (const UnitFaults &unit : units) {
      for (auto [sum, part] : llvm::zip(counts, unit.counts))
        sum += part;
      for (const Fault &fault :
           llvm::ArrayRef(unit.faults).take_front(UnitFaults::max_listed - audit.findings_size()))
        add_finding(fault, input.name);
    }
    return info.main_file();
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
    bool is_variable = subject.tag() == llvm::dwarf::DW_TAG_variable ||
                       subject.tag() == llvm::dwarf::DW_TAG_formal_parameter;
    Declaration function{Entry(fault.function)};
    Declaration declared = is_variable ? Declaration(subject) : function;

    v1::Finding &finding = *audit.add_findings();
    finding.set_kind(counter_names[static_cast<size_t>(fault.kind)]);
    finding.set_unit(as_text(object));
    if (const Unit *unit = declared.file_unit) {
      const LineTable &table = line_tables.try_emplace(unit, *unit).first->second;
      finding.set_file(as_text(file_names.name_of(table.path_of(declared.file))));
    }
    finding.set_line(declared.line);
    finding.set_function(as_text(llvm::demangle(function.function_name())));
    finding.set_linkage_name(as_text(function.function_name()));
    if (is_variable)
      finding.set_variable(as_text(declared.name));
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

llvm::Expected<v1::Audit> lint_file(const std::string &path, const LintOptions &options) try {
  Input input = options.reader.contents
                    ? Input{.name = path, .bytes = *options.reader.contents}
                    : reading(path, [&] { return map_input(path, options.reader.architecture); });
  Auditor auditor(options);
  bool has_debug_info = false;
  for (const Input &member : reading(path, [&] { return members_of(input); }))
    has_debug_info |= reading(member.name, [&] { return auditor.add(member); });
  if (!has_debug_info)
    refuse(path + ": has no debug info; compile with -g, and do not strip it");
  return std::move(auditor).finish();
} catch (const Unreadable &failure) {
  return llvm::createStringError(failure.what());
}

} // namespace dwarfcov
