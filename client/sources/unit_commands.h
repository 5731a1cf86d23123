// Works out how each compiler is to compile a unit, and how it lists the unit's headers.
#pragma once

#include "client/sources/headers/header_scan.h"
#include "client/sources/source_unit.h"
#include "dwarfcov/v1/run.pb.h"
#include "dwarfcov/v1/submission.pb.h"
#include "toolchain/target.h"
#include "toolchain/variants.h"

#include <set>

namespace dwarfcov {

/// A toolchain of the service, and this machine's copy of its compiler.
struct Scanner {
  std::string compiler;
  v1::Toolchain toolchain;

  bool is_clang() const { return toolchain.version().starts_with("clang"); }
};

struct ScanSettings {
  Scanner scanner;
  /// The compilers of the variant `build`, by build_compiler_key. Empty if the run is without it.
  std::map<std::string, Scanner> build_scanners;
  /// Whether a unit fails if its own compiler cannot list its headers. If not, the run does without
  /// `build` then.
  bool needs_build = false;
  /// If set, this overrides each unit's own target.
  std::string target;
  std::vector<Variant> variants;
  /// The flags after "--".
  std::vector<std::string> own_flags;
  CompileLimits limits;
  size_t threads = 1;
  std::stop_token stop;
  /// A unit fails if it reads a file that this function maps to another path.
  Relocation relocate;
};

/// Is equal for two units that name the same program as their compiler.
std::string build_compiler_key(const SourceUnit &unit);

struct UnitScan {
  Scan scan;
  /// The compiler's own headers, which are not submitted.
  std::string builtin_headers;
  bool is_for_build = false;
  /// The answer, if it was cached or came with those of other units.
  std::optional<std::vector<std::string>> files = {};
};

struct PendingUnit {
  v1::Unit unit;
  /// Stock has one scan, and so has each variant that may include other headers.
  std::vector<UnitScan> scans;
  /// The files that the unit reads, as the compiler spells them.
  std::vector<std::string> files;
  /// The directories that must exist for it, even if no header comes from them.
  std::set<std::string> directories = {};
};

class UnitCommands {
public:
  explicit UnitCommands(const ScanSettings &settings) : settings(settings) {}

  llvm::Expected<PendingUnit> prepare(const SourceUnit &source);

  /// The flags of a gcc build that clang does not take, and that its variants do without.
  std::set<std::string> foreign_flags;

private:
  /// One compiler's way to compile a unit.
  struct Compile {
    const Scanner &scanner;
    Flags flags;
    Language language;
    std::string target = {};
    std::vector<std::string> for_target = {};
    SearchPath system = {};
  };

  llvm::Error find_system_headers(Compile &compile, const std::string &directory);
  void drop_foreign_flags(Compile &compile);
  static void prepare_for_gcc(Compile &compile, std::set<std::string> &directories);
  template <typename Message> llvm::Error describe(const Compile &compile, Message &message) const;
  void add_scan(const Compile &compile, const Flags &extra, const SourceUnit &source,
                PendingUnit &pending) const;

  const ScanSettings &settings;
  std::map<std::vector<std::string>, SearchPath> search_paths;
  std::map<std::vector<std::string>, std::string> complaints;
};

} // namespace dwarfcov
