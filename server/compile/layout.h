// The file system as a unit sees it.
//
//   /host/home/kim/zlib/deflate.c     every submitted file, under its path on the client
//   /src   -> host/home/kim/zlib      the source root
//   /build -> host/tmp/zlib-build     a build directory outside it
//
// Command lines name files through /src and /build, so neither results nor cache keys depend on
// where the checkout is, while "../" still leads where it did on the client. Nothing submitted
// lies where the loader or the compiler would look for code or settings.
#pragma once

#include <string>
#include <vector>

namespace dwarfcov {

struct Layout {
  std::string source_root;
  /// The build directory. It is empty unless it lies outside the source root.
  std::string build_root;

  bool is_in_project(const std::string &client_path) const;
  /// The path in the tree: /src/deflate.c, /host/usr/include/stdio.h.
  std::string place(const std::string &client_path) const;
  /// The path in reports: deflate.c, /usr/include/stdio.h.
  std::string name(const std::string &client_path) const;
};

/// The directory or file to link to its copy under /host, so that an #include of `client_path` by
/// its absolute name works. Empty if that would put it among the system's or `toolchain`'s files.
std::string alias_for(const std::string &client_path, const std::vector<std::string> &toolchain);

} // namespace dwarfcov
