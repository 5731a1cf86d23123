// Computes, for one instance of a source function, each variable's status on each line.
//
// A record holds until the next one for the same piece of the variable. Where paths join, the piece
// keeps a location if they agree, or if the block merges just the values that they bring. A line
// has the worst status of its stops, as in line coverage.
#pragma once

#include "passes/audit/declarations.h"
#include "passes/audit/instances.h"

namespace dwarfcov {

struct Availability {
  /// How many records of each kind a variable has in the instance.
  struct Records {
    uint32_t defined = 0;
    uint32_t undefined = 0;
    uint32_t homes = 0;
  };
  std::vector<Records> records;
  std::vector<uint32_t> lines;
  /// For each of `lines`, the status of each variable, which is unset where it is out of scope.
  std::vector<std::optional<Status>> statuses;
};

class AvailabilityAnalysis {
public:
  /// The result is valid until the next call.
  const Availability &analyze(const Snapshot &snapshot, const Instance &instance,
                              Declarations &declarations);

private:
  /// A state is a Status other than `available`, or `first_location` plus an index into
  /// `locations`. The dataflow starts from zeros, so `unrecorded` is stored as 0, in place of
  /// `available`.
  using State = uint32_t;
  static constexpr State first_location = 16;
  static constexpr uint32_t none = UINT32_MAX;

  struct Piece {
    uint64_t offset_bits, size_bits, parts;
    /// The next piece of the same variable.
    uint32_t next;
  };
  struct Variable {
    uint32_t first_piece = none;
    uint64_t home_parts = 0;
    bool has_home = false;
  };
  struct Assignment {
    uint32_t block, position, variable, piece;
    State state;
  };
  struct Location {
    uint64_t expression;
    llvm::SmallVector<Snapshot::Value, 2> operands;
  };

  void read_records(const Instance &instance, const Declarations &declarations);
  uint32_t piece_of(uint32_t variable, const Declarations::Variable &declared,
                    const llvm::DIExpression &expression);
  State intern(uint64_t expression, llvm::ArrayRef<Snapshot::Value> operands);
  void solve(const Instance &instance);
  State join(uint32_t block, llvm::ArrayRef<State> incoming);
  void apply(const Assignment &assignment, Dataflow::Row row) const;
  Status status_at(const Stop &stop, State state) const;
  Status status_at(const Stop &stop, uint32_t variable, uint64_t needed) const;

  const Snapshot *snapshot = nullptr;
  Availability availability;
  std::vector<Variable> variables;
  std::vector<Piece> pieces;
  std::vector<Assignment> assignments;
  std::vector<Location> locations;
  llvm::DenseMap<uint64_t, State> location_states;
  llvm::DenseMap<uint32_t, uint32_t> line_numbers;
  Dataflow dataflow;
  std::vector<State> current;
};

} // namespace dwarfcov
