#include "metrics/compare/change_lists.h"

#include "metrics/model/filter.h"
#include "metrics/model/row_query.h"

namespace dwarfcov {
namespace {

using google::protobuf::RepeatedPtrField;

constexpr size_t listed_lines = 10;
constexpr llvm::StringRef sort_columns[] = {"name", "function", "place",  "gained",
                                            "lost", "change",   "points", "cause"};

bool is_scope_alone(const Change &change) {
  return change.cause == v1::VariableChange::CAUSE_SCOPE_GREW ||
         change.cause == v1::VariableChange::CAUSE_SCOPE_SHRANK;
}

class Lister {
public:
  Lister(const RunReport &base, const RunReport &head, const v1::CompareRequest &request,
         const RowQuery &query)
      : base(base), head(head), request(request), query(query) {}

  /// These two return how many rows match.
  size_t list(std::vector<FunctionSums> &changes,
              RepeatedPtrField<v1::FunctionChange> &listed) const {
    std::ranges::sort(changes, {}, [](const FunctionSums &change) {
      const auto &[function, sums] = change;
      double gain = static_cast<double>(sums.shift.gained) - sums.shift.lost;
      return std::tuple(sums.head.covered != 0, gain > 0 ? -gain : gain / sums.shift.total,
                        function->key.file, function->key.line, function->key.name);
    });
    query.apply(
        changes, [](const FunctionSums &change) { return text_of(change.first->key); },
        [&](const FunctionSums &change) {
          return value_of(change.first->key, change.second.shift);
        });
    for (const auto &[function, sums] : page_of(changes)) {
      v1::FunctionChange &added = *listed.Add();
      set_function_and_file(added, function->key);
      added.set_line(function->key.line);
      added.set_function_ordinal(function->ordinal);
      sums.write_to(added);
    }
    return changes.size();
  }

  size_t list(std::vector<Change> &changes, RepeatedPtrField<v1::VariableChange> &listed) const {
    if (request.without_scope_changes())
      std::erase_if(changes, is_scope_alone);
    std::ranges::sort(changes, {}, [](const Change &change) {
      const auto &[before, after, shift] = change.scores;
      uint64_t size = is_scope_alone(change)
                          ? llvm::AbsoluteDifference(before.uncovered(), after.uncovered())
                          : llvm::AbsoluteDifference(shift.lost, shift.gained);
      return std::tuple(is_scope_alone(change), ~size, change.cause, change.variable);
    });
    auto name_of = [](const Change &change) {
      return shown_name(change.variable->key.name, change.variable->ordinal);
    };
    auto function_of = [&](const Change &change) {
      return run_of(change).all_functions()[change.variable->function].key;
    };
    query.apply(
        changes,
        [&](const Change &change) { return name_of(change) + "\n" + text_of(function_of(change)); },
        [&](const Change &change) {
          return query.column() == "name" ? SortValue(name_of(change))
                 : query.column() == "cause"
                     ? SortValue(v1::VariableChange::Cause_Name(change.cause))
                     : value_of(function_of(change), change.scores.shift);
        });
    for (const Change &change : page_of(changes)) {
      v1::VariableChange &added = *listed.Add();
      *added.mutable_variable() =
          run_of(change).row_of(*change.variable, request.filter().with_lines());
      change.scores.write_to(added);
      added.set_cause(change.cause);
      for (uint32_t line : llvm::ArrayRef(change.lost_lines).take_front(listed_lines))
        added.add_lost_lines()->set_line(line);
      if (!change.lost_lines.empty())
        added.set_unit(head.unit_missing(*change.variable, change.lost_lines.front()));
    }
    return changes.size();
  }

private:
  const RunReport &run_of(const Change &change) const {
    return change.cause == v1::VariableChange::CAUSE_VARIABLE_LOST ? base : head;
  }

  template <typename Row> llvm::ArrayRef<Row> page_of(const std::vector<Row> &rows) const {
    return llvm::ArrayRef(rows)
        .drop_front(std::min<size_t>(request.skip_changes(), rows.size()))
        .take_front(request.max_changes());
  }

  static std::string text_of(const FunctionKey &function) {
    return demangled(function.name) + "\n" + function.file.str();
  }

  SortValue value_of(const FunctionKey &function, const Shift &shift) const {
    const std::string &column = query.column();
    if (column == "place")
      return place_text(function.file.str(), function.line);
    if (column == "name" || column == "function")
      return demangled(function.name);
    double change = static_cast<double>(shift.gained) - shift.lost;
    return column == "gained"   ? shift.gained
           : column == "lost"   ? shift.lost
           : column == "points" ? change / shift.total
                                : change;
  }

  const RunReport &base, &head;
  const v1::CompareRequest &request;
  const RowQuery &query;
};

} // namespace

llvm::Error ChangeLists::write_to(v1::Comparison &result, const RunReport &base,
                                  const RunReport &head, const v1::CompareRequest &request) {
  llvm::Expected<RowQuery> query = RowQuery::create(request.query(), sort_columns);
  if (!query)
    return query.takeError();
  Lister lister(base, head, request, *query);
  result.set_function_loss_count(lister.list(function_losses, *result.mutable_function_losses()));
  result.set_function_gain_count(lister.list(function_gains, *result.mutable_function_gains()));
  result.set_loss_count(lister.list(losses, *result.mutable_losses()));
  result.set_gain_count(lister.list(gains, *result.mutable_gains()));
  return llvm::Error::success();
}

} // namespace dwarfcov
