#include "metrics/dwarf/object_reader.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/dwarf/function_index.h"
#include "support/text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {

using namespace llvm::dwarf;

ObjectReader::ObjectReader(Object object, const SearchPaths &search, FileNames &file_names,
                           unsigned threads)
    : info(std::move(object), search, threads),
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

  struct alignas(64) Worker : Scratch {
    Body body;
  };
  std::vector<Worker> scratch(threads);
  std::vector<std::string> failures =
      run_jobs(order.size(), threads, [&](size_t job, unsigned worker) {
        const Unit &unit = *info.units()[order[job]];
        with_context(describe_unit(unit), [&] {
          std::unique_ptr<BodyReader> reader = open_unit(unit, scratch[worker]);
          llvm::scope_exit end([&] { on_unit_end(std::move(reader), worker); });
          for (const char *entry : index.entries[order[job]]) {
            reader->read(entry, scratch[worker].body);
            on_body(scratch[worker].body, worker);
          }
        });
      });

  llvm::append_range(index.problems, failures);
  return index.problems;
}

} // namespace dwarfcov
