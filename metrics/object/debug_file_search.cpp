#include "metrics/object/debug_file_search.h"

#include "metrics/model/file_names.h"
#include "metrics/object/read_error.h"
#include "metrics/object/sections.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/COFF.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <libdeflate.h>

namespace dwarfcov {
namespace {

using llvm::StringRef;
using llvm::object::ObjectFile;
using Paths = std::vector<std::string>;
namespace path = llvm::sys::path;

/// Returns the folder that holds the file once symbolic links are resolved, as debug links expect.
std::string folder_of(const Object &object) {
  llvm::SmallString<256> real;
  if (llvm::sys::fs::real_path(object.input.path, real))
    real = object.input.path;
  return path::parent_path(real).str();
}

void add_build_id_paths(Paths &paths, StringRef id, const SearchPaths &search) {
  std::string hex = llvm::toHex(id, /*LowerCase=*/true);
  if (id.size() > 1)
    for (const std::string &directory : search.directories)
      paths.push_back(directory + "/.build-id/" + hex.substr(0, 2) + "/" + hex.substr(2) +
                      ".debug");
}

Paths existing(const Object &beside, Paths paths) {
  llvm::erase_if(paths, [&](const std::string &candidate) {
    return beside.input.path.empty() || !llvm::sys::fs::exists(candidate);
  });
  return paths;
}

/// Opens the first of `paths` that `belongs` accepts. Throws if all are from other builds.
std::optional<Object> first_match(const Object &beside, const Paths &paths,
                                  const SearchPaths &search,
                                  llvm::function_ref<bool(const Object &)> belongs) {
  std::string stale;
  for (const std::string &candidate : existing(beside, paths)) {
    if (llvm::sys::fs::equivalent(candidate, beside.input.path))
      continue;
    Object found = open_object(candidate, search.architecture);
    if (with_context(candidate, [&] { return belongs(found); }))
      return found;
    stale = candidate;
  }
  if (!stale.empty())
    throw_error(stale + " does not hold the debug info of this build");
  return std::nullopt;
}

void reject_other_debug_formats(const ObjectFile &file) {
  const llvm::codeview::DebugInfo *pdb = nullptr;
  StringRef pdb_name;
  if (const auto *coff = llvm::dyn_cast<llvm::object::COFFObjectFile>(&file))
    llvm::consumeError(coff->getDebugPDBInfo(pdb, pdb_name));
  if (!pdb_name.empty() || !section_contents(file, ".debug$S").empty())
    throw_error("has CodeView debug info, and only DWARF can be measured; compile with -gdwarf");
  if (!section_contents(file, ".gnu.lto_.opts").empty())
    throw_error(
        "is gcc's LTO bytecode, which has no machine code yet; analyze the linked binary, or "
        "compile without -flto");
  if (has_debug_info(file, SectionSet::split))
    throw_error("is only the split half of the debug info; analyze the binary that it belongs to");
}

} // namespace

std::optional<Object> find_debug_file(const Object &binary, const SearchPaths &search) {
  const ObjectFile &file = *binary.file;
  StringRef id = build_id_of(file), own_name = path::filename(binary.input.path);
  Paths paths;
  add_build_id_paths(paths, id, search);

  llvm::DataExtractor link(section_contents(file, ".gnu_debuglink"), file.isLittleEndian(), 0);
  uint64_t at = 0;
  StringRef name = link.getCStrRef(&at);
  at = llvm::alignTo(at, 4);
  uint32_t checksum = link.getU32(&at);
  if (!name.empty()) {
    std::string folder = folder_of(binary);
    paths.insert(paths.end(), {join_path(folder, name), join_path(folder + "/.debug", name)});
    for (const std::string &directory : search.directories)
      paths.insert(paths.end(), {join_path(directory + folder, name), join_path(directory, name)});
  }
  if (file.isMachO()) {
    paths.push_back(binary.input.path + ".dSYM");
    for (const std::string &directory : search.directories)
      paths.push_back(join_path(directory, own_name) + ".dSYM");
  }

  std::optional<Object> found = first_match(binary, paths, search, [&](const Object &other) {
    StringRef bytes = other.input.bytes;
    return has_debug_info(*other.file, SectionSet::main) &&
           (id.empty()
                ? file.isMachO() || libdeflate_crc32(0, bytes.data(), bytes.size()) == checksum
                : build_id_of(*other.file) == id);
  });
  if (found)
    return found;
  if (!name.empty())
    throw_error("its debug file " + name +
                " is missing; install it, or name its folder with --debug-dir");
  if (file.isMachO() && !file.isRelocatableObject())
    throw_error("has no debug info, and " + own_name + ".dSYM is missing; run dsymutil");
  reject_other_debug_formats(file);
  return std::nullopt;
}

std::optional<Object> find_common_file(const Object &debug_file, const SearchPaths &search) {
  // GNU's link is a name and a build id. DWARF 5's is a version, a flag, a name and a checksum.
  auto [name, id] = section_contents(*debug_file.file, ".gnu_debugaltlink").split('\0');
  StringRef standard = section_contents(*debug_file.file, ".debug_sup"), checksum;
  if (standard.size() > 3 && standard[2] == 0)
    std::tie(name, checksum) = standard.drop_front(3).split('\0');
  if (name.empty())
    return std::nullopt;

  Paths paths = {join_path(folder_of(debug_file), name)};
  add_build_id_paths(paths, id, search);
  for (const std::string &directory : search.directories) {
    if (StringRef installed = name.split("/.dwz/").second; !installed.empty())
      paths.push_back(join_path(directory + "/.dwz", installed));
    paths.push_back(join_path(directory, path::filename(name)));
  }
  paths.push_back(join_path(folder_of(debug_file), path::filename(name)));
  std::optional<Object> found = first_match(debug_file, paths, search, [&](const Object &other) {
    return id.empty() ? section_contents(*other.file, ".debug_sup").ends_with(checksum)
                      : build_id_of(*other.file) == id;
  });
  if (!found)
    throw_error("its dwz common file " + name + " is missing; name its folder with --debug-dir");
  return found;
}

std::optional<Object> find_package(const Object &binary, const Object &debug_file,
                                   const SearchPaths &search) {
  Paths paths = {binary.input.path + ".dwp", debug_file.input.path + ".dwp"};
  for (const std::string &directory : search.directories)
    paths.push_back(join_path(directory, path::filename(binary.input.path)) + ".dwp");
  paths = existing(binary, paths);
  return paths.empty() ? std::optional<Object>() : open_object(paths.front(), search.architecture);
}

Paths split_file_candidates(const Object &binary, StringRef directory, StringRef name,
                            const SearchPaths &search) {
  Paths paths = {join_path(directory, name)};
  Paths folders = search.directories;
  folders.insert(folders.begin(), folder_of(binary));
  for (const std::string &folder : folders)
    paths.insert(paths.end(), {join_path(folder, name), join_path(folder, path::filename(name))});
  return existing(binary, paths);
}

} // namespace dwarfcov
