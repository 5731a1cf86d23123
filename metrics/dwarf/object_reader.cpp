#include "metrics/dwarf/object_reader.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/dwarf/function_index.h"
#include "support/text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {

using namespace llvm::dwarf;

/// A thread takes at least this many bytes of units at once, so that it rarely waits for the lock.
constexpr size_t batch_bytes = size_t{128} << 10;

struct alignas(64) ObjectReader::Worker {
  OnBody on_body;
  OnUnitEnd on_unit_end;
  unsigned number;
  Scratch scratch = {};
  Body body = {};
};

ObjectReader::ObjectReader(Object object, const SearchPaths &search, FileNames &file_names,
                           unsigned threads, Loading loading)
    : info(std::move(object), search, threads, loading),
      architecture(llvm::Triple::getArchTypeName(info.binary().file->getArch())),
      abi(find_abi(architecture, info.binary().file->isCOFF())), file_names(file_names),
      threads(threads) {
  if (&abi == &find_abi("arm"))
    arm_code.emplace(info);
}

bool ObjectReader::has_full_debug_info() const {
  auto has_types = [](const Unit *unit) { return unit->abbreviations->any_has(DW_AT_type); };
  // A unit of void functions has no type either. But clang says that a function with code is
  // external only with -g, and gcc, which always does, names its flags.
  auto describes_functions = [](const Unit *unit) {
    for (Cursor cursor = unit->cursor_at(unit->root); !cursor.at_end();) {
      const Abbreviation *entry = unit->next(cursor);
      if (entry && entry->has(DW_AT_external) && entry->has(DW_AT_high_pc))
        return !unit->producer.contains(" -g1");
      if (entry)
        unit->skip_attributes(cursor, *entry);
    }
    return false;
  };
  return llvm::any_of(info.units(), has_types) || llvm::any_of(info.units(), describes_functions);
}

void ObjectReader::describe(v1::ObjectReport &report) const {
  report.set_code_digest(digest_code(*info.binary().file));
  report.set_architecture(architecture);
  v1::Sizes &sizes = *report.mutable_sizes();
  for (llvm::object::SectionRef section : info.binary().file->sections())
    if (section.isText())
      sizes.set_code_bytes(sizes.code_bytes() + section.getSize());
  llvm::SmallPtrSet<const DebugFile *, 4> files;
  for (const Unit *unit : info.units())
    if (files.insert(unit->file).second)
      for (Section lists : {Section::loc, Section::loclists})
        sizes.set_location_list_bytes(sizes.location_list_bytes() +
                                      unit->file->sections()[lists].size());
  if (!info.code().is_linked() && !info.units().empty()) {
    const Unit &unit = *info.units().front();
    std::string path = join_path(unit.skeleton_or_self().directory, unit.name);
    report.set_source(as_text(file_names.name_of(path)));
  }
}

std::unique_ptr<BodyReader> ObjectReader::open_unit(const Unit &unit, Scratch &scratch) const {
  if (arm_code && !scratch.arm_code)
    scratch.arm_code.emplace(*arm_code);
  return std::make_unique<BodyReader>(unit, info.code(), abi, file_names, scratch.lines,
                                      arm_code ? &*scratch.arm_code : nullptr);
}

void ObjectReader::read_unit(const Unit &unit, llvm::ArrayRef<const char *> entries,
                             Worker &worker) const {
  std::unique_ptr<BodyReader> reader = open_unit(unit, worker.scratch);
  llvm::scope_exit end([&] { worker.on_unit_end(std::move(reader), worker.number); });
  for (const char *entry : entries) {
    reader->read(entry, worker.body);
    worker.on_body(worker.body, worker.number);
  }
}

bool ObjectReader::read_streamed(OnBody on_body, OnUnitEnd on_unit_end) {
  DebugFile *file = info.streamed_file();
  if (!file)
    return false;
  std::atomic<bool> gave_up = false;
  std::mutex mutex;
  FunctionClaims claims(info.code());
  size_t next_unit = 0;
  auto take_batch = [&] {
    std::vector<std::pair<const Unit *, std::vector<const char *>>> batch;
    std::lock_guard lock(mutex);
    for (size_t bytes = 0; !gave_up && (bytes < batch_bytes || batch.empty());) {
      const Unit *unit = file->info_unit(next_unit++);
      if (!unit)
        break;
      if (unit->is_type_unit)
        continue;
      auto entries =
          unit->abbreviations && unit->split_name.empty() ? claims.claim(*unit) : std::nullopt;
      if (!entries)
        gave_up = true;
      else if (!entries->empty())
        batch.emplace_back(unit, std::move(*entries));
      bytes += unit->end - unit->begin;
    }
    return batch;
  };
  parallel_for(threads, threads, [&](size_t, unsigned number) {
    Worker worker = {on_body, on_unit_end, number};
    try {
      for (auto batch = take_batch(); !batch.empty(); batch = take_batch())
        for (const auto &[unit, entries] : batch)
          read_unit(*unit, entries, worker);
    } catch (const ReadError &) {
      gave_up = true;
    }
  });
  info.finish();
  return !gave_up && info.problems().empty();
}

std::vector<std::string> ObjectReader::read(OnBody on_body, OnUnitEnd on_unit_end) const {
  FunctionIndex index = index_functions(info, threads);
  // The largest units go first, so that no thread is left alone with a large one at the end.
  std::vector<size_t> order;
  for (size_t at = 0; at < info.units().size(); ++at)
    if (!index.entries[at].empty())
      order.push_back(at);
  auto size_of = [&](size_t at) { return info.units()[at]->end - info.units()[at]->begin; };
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(size_of(b), a) < std::pair(size_of(a), b);
  });

  std::vector<Worker> workers;
  workers.reserve(threads);
  for (unsigned number = 0; number < threads; ++number)
    workers.push_back({on_body, on_unit_end, number});
  std::vector<std::string> failures =
      run_jobs(order.size(), threads, [&](size_t job, unsigned worker) {
        const Unit &unit = *info.units()[order[job]];
        within_unit(unit, [&] { read_unit(unit, index.entries[order[job]], workers[worker]); });
      });

  llvm::append_range(index.problems, failures);
  return index.problems;
}

} // namespace dwarfcov
