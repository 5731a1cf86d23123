// The variables and functions that a comparison found changed, and how they are listed.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "metrics/compare/shift.h"

namespace dwarfcov {

/// Sums the scores of matched variables on both sides, and what they lost and gained.
struct ScoreSums {
  Share base, head;
  Shift shift;

  void operator+=(const ScoreSums &other) {
    base += other.base;
    head += other.head;
    shift += other.shift;
  }

  /// `message` may be of any type that has two scores and a shift.
  template <typename Message> void write_to(Message &message) const {
    for (auto [score, share] :
         {std::pair(message.mutable_base(), base), std::pair(message.mutable_head(), head)}) {
      score->set_covered(share.covered);
      score->set_total(share.total);
    }
    shift.write_to(*message.mutable_shift());
  }
};

using FunctionSums = std::pair<const RunReport::Function *, ScoreSums>;

struct Change {
  const RunReport::Variable *variable;
  ScoreSums scores;
  v1::VariableChange::Cause cause;
  std::vector<uint32_t> lost_lines = {};
};

struct ChangeLists {
  std::vector<Change> losses, gains;
  std::vector<FunctionSums> function_losses, function_gains;

  /// Searches, sorts and cuts the lists as `request` asks.
  llvm::Error write_to(v1::Comparison &result, const RunReport &base, const RunReport &head,
                       const v1::CompareRequest &request);
};

} // namespace dwarfcov
