// A compiler, and every file that it needs to run, which is all that the sandbox shows of the host.
#pragma once

#include "dwarfcov/v1/run.pb.h"
#include "llvm/Support/Error.h"

#include <map>
#include <memory>
#include <mutex>

namespace dwarfcov {

/// The compiler to use where none is named: the first on PATH of the clangs that the plugin is for,
/// other clangs and gcc. On a machine without any, it is the one to install.
std::string default_toolchain();

/// What a toolchain's name stands for.
struct ToolchainSource {
  std::string program;
  /// Absolute paths. Only a local run has any.
  std::vector<std::string> pass_plugins = {};
};

struct Toolchain {
  v1::Toolchain info;
  std::string executable;
  bool is_clang = false;
  std::vector<std::string> pass_plugins;
  /// The directory of <stddef.h>.
  std::string builtin_headers;
  /// The compiler's programs, their shared libraries, and its own directories.
  std::vector<std::string> files;
  /// The build of the plugin that fits the compiler, if we have one.
  std::string plugin_build;
  /// The shared libraries that the reader or the plugin needs, and the compiler does not.
  std::vector<std::string> tool_libraries;
  /// Identifies the plugin and the reader that run with it.
  std::string tools_digest;
  std::string plugin_version;

  /// Returns a digest that is equal on two machines exactly when they would give the same results.
  std::string build() const;
  /// Returns text such as "clang-22 (clang 22.1.8, dwarfcov 0.1.0, build 1f0c22d1)"
  std::string description() const;
};

/// Looks `program` up on PATH, passing over ccache's and distcc's stand-ins.
llvm::Expected<std::string> find_compiler(const std::string &program);

/// Returns the build of the plugin for a compiler such as "clang 22.1.8", or "" if we have none.
std::string find_plugin_build(llvm::StringRef compiler_version);

/// Asks `program` for its version and default target, and for nothing else.
llvm::Expected<v1::Toolchain> identify_compiler(const std::string &program);
/// Returns text such as "gcc 12.2.0 for x86_64-linux-gnu".
std::string compiler_text(const v1::Toolchain &compiler);

/// The compilers that a service may run.
class Toolchains {
public:
  /// With `any_on_path`, a name that `programs` lacks is a program itself.
  Toolchains(std::map<std::string, ToolchainSource> programs, bool any_on_path);

  /// Finds a toolchain, or the default for "". A compiler that was replaced is probed again.
  llvm::Expected<std::shared_ptr<const Toolchain>> find(std::string name);
  /// Finds a toolchain with the version and default target of `compiler`, whatever its name.
  llvm::Expected<std::shared_ptr<const Toolchain>> find_like(const v1::Toolchain &compiler);
  /// Lists the toolchains that were named, and the default.
  std::vector<std::string> names() const;

private:
  struct CachedToolchain {
    std::shared_ptr<const Toolchain> toolchain;
    std::string stamp;
  };
  std::map<std::string, ToolchainSource> programs;
  bool any_on_path;
  std::string default_name;
  std::mutex mutex;
  std::map<std::string, CachedToolchain> known;
};

} // namespace dwarfcov
