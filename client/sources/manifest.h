// Describes a project to the service: its units, and every file that they read.
#pragma once

#include "client/sources/project.h"
#include "dwarfcov/v1/run.pb.h"
#include "dwarfcov/v1/submission.pb.h"
#include "toolchain/compile_limits.h"
#include "toolchain/variants.h"

namespace dwarfcov {

struct ScanSettings {
  /// This machine's copy of the toolchain's compiler.
  std::string compiler;
  v1::Toolchain toolchain;
  /// If set, this overrides each unit's own target.
  std::string target;
  std::vector<Variant> variants;
  CompileLimits limits;
  size_t threads = 1;
  std::stop_token stop;
  /// A unit fails if it reads a file that this function maps to another path.
  Relocation relocate;
};

/// A unit whose headers cannot be found carries the compiler's message, and fails alone.
llvm::Expected<v1::Sources> build_manifest(const Project &project, const ScanSettings &settings);

} // namespace dwarfcov
