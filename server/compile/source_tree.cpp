#include "server/compile/source_tree.h"

#include "support/files.h"
#include "support/limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

llvm::Expected<std::string> checked_root(const std::string &root) {
  if (!root.starts_with('/'))
    return llvm::createStringError("the root '" + root + "' is not an absolute path");
  return checked_path(root, {});
}

llvm::Error check_no_file_is_a_directory(const v1::Plan &plan) {
  llvm::StringSet<> paths;
  for (const v1::File &file : plan.files())
    if (!paths.insert(file.path()).second)
      return llvm::createStringError("the file '" + file.path() + "' is given twice");
  for (const v1::File &file : plan.files())
    for (llvm::StringRef parent : path_and_parents(llvm::sys::path::parent_path(file.path())))
      if (paths.contains(parent))
        return llvm::createStringError("'" + parent +
                                       "' is given as a file, and as the directory " + "of '" +
                                       file.path() + "'");
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::string> checked_path(const std::string &path, const Layout &layout) {
  if (llvm::Error error = limits::check(path.size(), limits::path_bytes, "bytes in a path"))
    return error;
  if (path.empty() || path.find('\0') != std::string::npos)
    return llvm::createStringError("a path is empty or holds a NUL character");
  for (llvm::StringRef part : llvm::split(path, '/'))
    if (part == "..")
      return llvm::createStringError("the path '" + path +
                                     "' could escape the submitted tree; write it without '..'");
  return absolute_from(layout.source_root, path);
}

llvm::Error plan_files(const v1::Sources &sources, v1::Plan &plan) {
  if (llvm::Error error = limits::check(sources.files_size() + sources.directories_size(),
                                        limits::files, "files and directories"))
    return error;
  Layout layout{.source_root = "/src"};
  if (!sources.source_root().empty())
    if (llvm::Error error = checked_root(sources.source_root()).moveInto(layout.source_root))
      return error;
  if (!sources.build_root().empty())
    if (llvm::Error error = checked_root(sources.build_root()).moveInto(layout.build_root))
      return error;
  plan.set_source_root(layout.source_root);
  plan.set_build_root(layout.build_root);

  for (const v1::File &given : sources.files()) {
    v1::File &file = *plan.add_files() = given;
    if (llvm::Error error = checked_path(given.path(), layout).moveInto(*file.mutable_path()))
      return error;
    if (!sources.has_system_headers() && !layout.is_in_project(file.path()))
      return llvm::createStringError("the path '" + given.path() +
                                     "' would escape the source root; make it relative");
  }
  for (const std::string &directory : sources.directories())
    if (llvm::Error error = checked_path(directory, layout).moveInto(*plan.add_directories()))
      return error;
  return check_no_file_is_a_directory(plan);
}

llvm::Error plan_links_and_directories(const v1::Unit &given, const Layout &layout,
                                       v1::PlannedUnit &unit) {
  if (llvm::Error error = limits::check(given.links_size() + given.directories_size(),
                                        limits::files, "links and directories"))
    return error;
  for (const std::string &directory : given.directories())
    if (llvm::Error error = checked_path(directory, layout).moveInto(*unit.add_directories()))
      return error;
  for (const v1::Link &link : given.links()) {
    v1::Link &planned = *unit.add_links();
    if (llvm::Error error = checked_path(link.path(), layout).moveInto(*planned.mutable_path()))
      return error;
    if (llvm::Error error = checked_path(link.target(), layout).moveInto(*planned.mutable_target()))
      return error;
  }
  return llvm::Error::success();
}

llvm::Error check_planned_paths(const v1::Plan &plan, const v1::PlannedUnit &unit) {
  std::vector<std::string> paths = {plan.source_root(), plan.build_root() + "/"};
  for (const auto *list : {&plan.directories(), &plan.server_directories(), &unit.directories()})
    llvm::append_range(paths, *list);
  for (const v1::File *file : files_of(plan, unit))
    paths.push_back(file->path());
  for (const v1::Link &link : unit.links())
    paths.insert(paths.end(), {link.path(), link.target()});
  for (const std::string &path : paths)
    if (llvm::Error error = checked_root(path).takeError())
      return error;
  return llvm::Error::success();
}

std::vector<const v1::File *> files_of(const v1::Plan &plan, const v1::PlannedUnit &unit) {
  std::vector<const v1::File *> files;
  for (uint32_t position : unit.files())
    files.push_back(&plan.files(position));
  if (files.empty())
    files.assign(plan.files().pointer_begin(), plan.files().pointer_end());
  return files;
}

v1::Plan plan_for_unit(const v1::Plan &plan, const v1::PlannedUnit &unit) {
  v1::Plan part;
  *part.mutable_setup() = plan.setup();
  *part.mutable_variants() = plan.variants();
  part.set_build(plan.build());
  part.set_source_root(plan.source_root());
  part.set_build_root(plan.build_root());
  *part.mutable_directories() = plan.directories();
  *part.mutable_server_directories() = plan.server_directories();
  *part.mutable_audits() = plan.audits();
  for (const v1::File *file : files_of(plan, unit))
    *part.add_files() = *file;
  (*part.add_units() = unit).clear_files();
  return part;
}

} // namespace dwarfcov
