// A variable's coverage is the share of its scope in which it has a location.
//
//   scope [0x10, 0x50), locations [0x00, 0x20) [0x18, 0x30)  ->  32 of 64 bytes
//
// Locations may overlap or leave the scope, so we first cut the scope into segments that each have
// one location or none. Bytes, calls and lines are all counted from those, so no count can exceed
// its scope, whatever the compiler emitted.
#pragma once

#include "metrics/model/body.h"
#include "metrics/score/assigned_lines.h"
#include "metrics/score/instance_stops.h"
#include "metrics/score/line_sums.h"
#include "metrics/score/report_builder.h"

namespace dwarfcov {

/// Line coverage takes a step for each variable at each stop in its scope. To keep that linear, an
/// instance is left out of it if the steps pass this many times its variables and stops together,
/// as with 600 variables that are all in scope at 600 stops.
constexpr uint64_t max_steps_per_item = 256;

/// A scorer serves one thread. It keeps its own sums, to take the builder's locks less often.
class Scorer {
public:
  Scorer(ReportBuilder &builder, const AssignedLines &assigned)
      : builder(builder), assigned(assigned) {}

  void score(const Body &body);
  /// Passes the sums to the builder. Call this before the bodies' declarations are freed.
  void flush();

private:
  static constexpr uint32_t no_row = UINT32_MAX;

  struct Row {
    VariableSums sums;
    /// This is null unless the row is its variable's plain one, which has no need.
    const SourceVariable *source = nullptr;
    llvm::ArrayRef<uint32_t> unassigned_lines;
    /// The next row of the same function.
    uint32_t next = no_row;
  };

  struct Function {
    const SourceFunction *source;
    uint32_t first_row = no_row;
  };

  uint32_t index_of(const SourceFunction &function);
  void flush_rows();
  void limit_line_work(const Body &body);
  void score_variable(const Body &body, const Body::Variable &variable);
  uint32_t add_row(const SourceVariable &variable, Arguments need);
  uint32_t row_of(const SourceVariable &variable);
  uint32_t row_of(const SourceVariable &variable, Arguments need);

  ReportBuilder &builder;
  const AssignedLines &assigned;
  llvm::StringRef group;
  /// Rows past `row_count` are spare, and keep their memory.
  std::vector<Row> rows;
  uint32_t row_count = 0;
  size_t lines_in_rows = 0;
  std::vector<Function> functions;
  llvm::DenseMap<std::tuple<const SourceVariable *, uint64_t, uint64_t>, uint32_t> needing_rows;
  llvm::DenseMap<uint64_t, uint64_t> supplied_registers;
  std::vector<Supply> supplies;

  /// These two are what flush_rows passes on.
  std::vector<FunctionSums> flushed_functions;
  std::vector<const VariableSums *> flushed_variables;

  /// For each instance of the body, the index of its function in `functions`.
  std::vector<uint32_t> instance_functions;
  InstanceStops instance_stops;
  LineSums plain_lines, needing_lines;
  /// The steps that each instance has left. A negative number leaves it out of line coverage.
  std::vector<int64_t> steps_left;
  std::vector<Body::Location> reordered;
};

} // namespace dwarfcov
