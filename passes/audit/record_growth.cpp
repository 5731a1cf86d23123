// Counts a function's duplicate and redundant records after each pass, and compares the counts.
#include "passes/audit/record_growth.h"

#include "llvm/IR/Function.h"

namespace dwarfcov {
namespace {

using Counts = RecordGrowth::Counts;
using Record = Snapshot::Record;

/// How many records of a variable's other pieces to look past for the one that a record follows.
constexpr int max_pieces_passed = 64;
/// One run of a pass must add so many records to a function to count as a blow-up.
constexpr int64_t blow_up_wasted = 100;
constexpr int64_t blow_up_records = 1000;

Counts count_records(const Snapshot &snapshot) {
  Counts counts{.instructions = std::ssize(snapshot.instructions),
                .records = std::ssize(snapshot.records)};
  // Each record's predecessor for the same variable, within the block.
  llvm::DenseMap<std::pair<const void *, const void *>, const Record *> last(
      snapshot.records.size() / 2);
  std::vector<const Record *> previous(snapshot.records.size());
  std::vector<char> is_counted(snapshot.records.size());
  auto index_of = [&](const Record *record) { return record - snapshot.records.data(); };

  for (const Record &record : snapshot.records) {
    const Record *earlier = std::exchange(last[{record.variable, record.inlined_at}], &record);
    if (!earlier || earlier->block != record.block)
      continue;
    previous[index_of(&record)] = earlier;
    for (int passed = 0; earlier && !earlier->expression->fragmentsOverlap(record.expression);)
      earlier = ++passed < max_pieces_passed ? previous[index_of(earlier)] : nullptr;
    if (!earlier)
      continue;
    if (earlier->text_hash == record.text_hash &&
        snapshot.operands_of(*earlier) == snapshot.operands_of(record)) {
      ++(earlier->position == record.position ? counts.duplicate : counts.redundant);
      is_counted[index_of(&record)] = true;
    } else if (earlier->position == record.position && !earlier->is_home && !record.is_home &&
               !is_counted[index_of(earlier)] &&
               earlier->expression->getFragmentInfo() == record.expression->getFragmentInfo()) {
      ++counts.redundant;
    }
  }
  return counts;
}

/// Inlining and unrolling add records with the code, so growth counts per instruction.
bool is_blow_up(const Counts &before, const Counts &after, bool is_tracked) {
  auto outgrew = [&](int64_t from, int64_t to, int64_t least) {
    return to - from >= least && to * before.instructions >= 2 * from * after.instructions;
  };
  // Records also become redundant when the code between them goes, which costs nothing. And
  // LiveDebugValues restates every location in every block, which is its job.
  return (after.records - before.records >= blow_up_wasted &&
          outgrew(before.wasted(), after.wasted(), blow_up_wasted)) ||
         (!is_tracked && outgrew(before.records, after.records, blow_up_records));
}

llvm::json::Object count(const char *name, int64_t value) {
  return llvm::json::Object{{"name", name}, {"value", value}};
}

} // namespace

void RecordGrowth::update(const PassRun &run, const Snapshot &snapshot) {
  Counts after = count_records(snapshot);
  auto [known, is_new] = latest.try_emplace(run.function.getSubprogram(), after);
  Counts before = std::exchange(known->second, after);
  if (run.is_last) {
    emitted.records += after.records;
    emitted.duplicate += after.duplicate;
    emitted.redundant += after.redundant;
  }
  bool blows_up = is_blow_up(before, after, run.is_tracked);
  if (after.wasted() <= before.wasted() && !blows_up)
    return;

  auto [entry, is_first] = growths.try_emplace({run.function.getName().str(), run.pass.str()});
  Growth &growth = entry->second;
  growth.duplicate += std::max<int64_t>(0, after.duplicate - before.duplicate);
  growth.redundant += std::max<int64_t>(0, after.redundant - before.redundant);
  if (is_first || std::pair(blows_up, after.records - before.records) >
                      std::pair(growth.is_blow_up, growth.after.records - growth.before.records))
    std::tie(growth.is_blow_up, growth.before, growth.after) = std::tie(blows_up, before, after);
}

void RecordGrowth::write(llvm::json::OStream &out) const {
  using llvm::json::Array;
  out.value(llvm::json::Object{
      {"kind", "emitted"},
      {"counts", Array{count("records", emitted.records), count("duplicate", emitted.duplicate),
                       count("redundant", emitted.redundant)}}});
  for (const auto &[key, growth] : growths)
    out.value(llvm::json::Object{
        {"linkage_name", key.first},
        {"pass", key.second},
        {"kind", growth.is_blow_up ? "blow-up" : "growth"},
        {"counts", Array{count("duplicate", growth.duplicate), count("redundant", growth.redundant),
                         count("records_before", growth.before.records),
                         count("records_after", growth.after.records)}}});
}

} // namespace dwarfcov
