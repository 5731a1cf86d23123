#include "metrics/dwarf/debug_info.h"

namespace dwarfcov {
namespace {

/// Opens a common, .dwo or package file. Other files refer into these, so any damage is an error.
std::unique_ptr<DebugFile> open_whole(Object object, SectionSet set, unsigned threads) {
  std::string name = object.input.name;
  return with_context(name, [&] {
    auto file = std::make_unique<DebugFile>(std::move(object), set, nullptr, threads);
    throw_first(file->problems());
    return file;
  });
}

void attach(Unit &unit, const Unit &skeleton) {
  unit.skeleton = &skeleton;
  for (Section section : {Section::addr, Section::ranges})
    unit.sections[section] = skeleton.sections[section];
  unit.addr_base = skeleton.addr_base;
  unit.base_address = skeleton.base_address;
  unit.gnu_ranges_base = skeleton.gnu_ranges_base;
}

} // namespace

DebugInfo::DebugInfo(Object object, const SearchPaths &search, unsigned threads, Loading loading)
    : search(search), threads(threads), code_map(*object.file) {
  if (!has_debug_info(*object.file, SectionSet::main)) {
    std::optional<Object> found = find_debug_file(object, search);
    stripped = std::move(object);
    if (!found)
      return;
    object = std::move(*found);
  }
  try {
    if (std::optional<Object> found = find_common_file(object, search))
      common = open_whole(std::move(*found), SectionSet::main, threads);
  } catch (const ReadError &failure) {
    found_problems.emplace_back(failure.what());
  }
  std::string name = object.input.name;
  auto open = [&] {
    return std::make_unique<DebugFile>(std::move(object), SectionSet::main, common.get(), threads,
                                       loading);
  };
  main = stripped ? with_context(name, open) : open();
  if (!streamed_file())
    finish();
}

void DebugInfo::finish() {
  auto wait = [&] { main->finish(); };
  stripped ? with_context(main->object().input.name, wait) : wait();
  llvm::append_range(found_problems, main->problems());

  std::vector<Unit *> skeletons;
  for (Unit &unit : main->units()) {
    if (!unit.abbreviations || unit.is_type_unit)
      continue;
    if (unit.split_name.empty())
      compile_units.push_back(&unit);
    else
      skeletons.push_back(&unit);
  }
  if (!skeletons.empty())
    open_split_units(skeletons);
  llvm::sort(compile_units, [](const Unit *a, const Unit *b) {
    return a->skeleton_or_self().offset < b->skeleton_or_self().offset;
  });
}

void DebugInfo::open_split_units(const std::vector<Unit *> &skeletons) {
  if (std::optional<Object> found = find_package(binary(), main->object(), search))
    package = open_whole(std::move(*found), SectionSet::split, threads);
  split_files.resize(skeletons.size());
  llvm::append_range(found_problems, run_jobs(skeletons.size(), threads, [&](size_t at, unsigned) {
                       if (!package || !package->split_unit(skeletons[at]->id))
                         split_files[at] = open_split_file(*skeletons[at]);
                     }));
  for (auto [skeleton, own_file] : llvm::zip(skeletons, split_files)) {
    DebugFile *file = own_file ? own_file.get() : package.get();
    Unit *unit = file ? file->split_unit(skeleton->id) : nullptr;
    if (!unit)
      continue;
    // One source file that was linked twice has two skeletons for one unit of the package.
    if (unit->skeleton)
      unit = &repeated_units.emplace_back(*unit);
    attach(*unit, *skeleton);
    compile_units.push_back(unit);
  }
}

std::unique_ptr<DebugFile> DebugInfo::open_split_file(const Unit &skeleton) const {
  std::vector<std::string> paths =
      split_file_candidates(binary(), skeleton.directory, skeleton.split_name, search);
  if (paths.empty())
    throw_error("its split debug file " + skeleton.split_name +
                " is missing; put it or a .dwp file beside the binary, or name its folder with "
                "--debug-dir");
  for (const std::string &path : paths) {
    std::unique_ptr<DebugFile> file = open_whole(open_object(path), SectionSet::split, 1);
    if (file->split_unit(skeleton.id))
      return file;
  }
  throw_error(paths.front() + " does not hold the debug info of this build");
}

} // namespace dwarfcov
