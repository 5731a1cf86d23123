// Functions and reports that a test writes out instead of compiling them.
#pragma once

#include "metrics/model/run_report.h"
#include "metrics/score/scorer.h"

namespace dwarfcov::written {

using Location = Body::Location;

constexpr llvm::StringRef file = "a.c";
inline const Place in_register(LocationKind::in_register, 3);

/// A function declared on line 1, whose code is [0, size) with a stop at every tenth byte.
class Function {
public:
  explicit Function(llvm::StringRef name, uint64_t size = 100) {
    source->key = {name, file, 1};
    body.ranges = {{0, size}};
    body.instances = {{source.get(), {0, 1}}};
    for (uint32_t at = 0; at < size; at += 10)
      body.stops.push_back({at, file.begin(), 11 + at / 10, true});
  }

  Function &with(llvm::StringRef name, uint32_t line, const std::vector<Location> &locations,
                 RangeSpan scope = {}) {
    variables.push_back(std::make_shared<SourceVariable>(
        SourceVariable{{.name = name, .line = line}, source.get()}));
    body.variables.push_back({variables.back().get(), 0,
                              scope.empty() ? Body::Span{0, 1} : append(body.ranges, scope),
                              append(body.locations, llvm::ArrayRef(locations))});
    return *this;
  }

  Function &covering(llvm::StringRef name, uint32_t line, uint64_t bytes) {
    return with(name, line,
                bytes ? std::vector<Location>{{{0, bytes}, in_register}} : std::vector<Location>());
  }

  Body body;

private:
  template <typename T> static Body::Span append(std::vector<T> &all, llvm::ArrayRef<T> added) {
    llvm::append_range(all, added);
    return {uint32_t(all.size() - added.size()), uint32_t(added.size())};
  }

  std::shared_ptr<SourceFunction> source = std::make_shared<SourceFunction>();
  std::vector<std::shared_ptr<SourceVariable>> variables;
};

inline v1::ObjectReport report_of(const std::vector<Function> &functions,
                                  const std::string &code = "") {
  ReportBuilder builder;
  AssignedLines assigned;
  Scorer scorer(builder, assigned);
  for (const Function &function : functions)
    scorer.score(function.body);
  scorer.flush();
  v1::ObjectReport report;
  report.set_code_digest(code);
  std::move(builder).write(report, /*is_linked=*/false);
  return report;
}

inline llvm::Expected<RunReport> merge(const v1::ObjectReport &report) {
  return RunReport::merge({std::make_shared<v1::ObjectReport>(report)});
}

inline RunReport run_of(const std::vector<Function> &functions, const std::string &code = "") {
  return llvm::cantFail(merge(report_of(functions, code)));
}

} // namespace dwarfcov::written
