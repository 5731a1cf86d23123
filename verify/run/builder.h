// Compiles and links one program in each variant.
#pragma once

#include "toolchain/variants.h"
#include "verify/debugger/executable.h"
#include "verify/options.h"

namespace dwarfcov::v1 {
class PassLog;
}

namespace dwarfcov::verify {

/// Variants whose code and data are identical, so that one run can judge them all.
struct SameCodeVariants {
  std::vector<std::string> names;
  std::vector<Executable> executables;
};

/// A program that starts a thread or uses another stack writes this and the function's name to its
/// standard error, and exits.
constexpr llvm::StringRef unsupported_call_marker = "dwarfcov cannot follow ";

class Builder {
public:
  /// Checks that the compiler runs and can do what the options ask.
  static llvm::Expected<Builder> create(const Options &options);

  const std::vector<std::string> &all_flags() const { return flags; }
  const std::vector<Variant> &variants() const { return all_variants; }

  /// Writes DIRECTORY/VARIANT.elf for each variant, from a source that needs no C library.
  llvm::Expected<std::vector<SameCodeVariants>>
  build_freestanding(const std::string &source, const std::string &runtime_object,
                     const std::string &directory) const;
  /// Writes and compiles DIRECTORY/runtime.c, which all generated programs share.
  llvm::Error compile_runtime(const std::string &directory) const;

  /// Does the same for a program that uses the system's libraries. build_references must run first.
  /// If `not_inlined` names any function, the files go to DIRECTORY/out-of-line.
  llvm::Expected<std::vector<SameCodeVariants>>
  build_hosted(const std::vector<std::string> &sources, const std::string &directory,
               const std::vector<std::string> &not_inlined = {}) const;
  /// Makes two unoptimized builds, which differ only in the addresses of code, data and heap.
  llvm::Expected<std::vector<Executable>> build_references(const std::vector<std::string> &sources,
                                                           const std::string &directory) const;
  /// Compiles `source` once more, and reads the plugin's log of the passes into `log`.
  llvm::Error explain(const std::string &source, const std::string &directory,
                      v1::PassLog &log) const;
  /// Explains a failed build, if not even an empty program in the language of `sources` can be
  /// built for the target.
  llvm::Error check_libraries(const std::vector<std::string> &sources,
                              const std::string &directory) const;

private:
  using Arguments = std::vector<std::string>;
  using Linker = llvm::function_ref<llvm::Error(const Variant &, const Arguments &objects,
                                                const std::string &output)>;

  llvm::Error run(Arguments arguments) const;
  Arguments compiler_command(const Arguments &extra_flags) const;
  llvm::Error compile(const std::string &source, const Arguments &extra_flags,
                      const std::string &object) const;
  /// Writes `text` to the file `source`, and compiles it.
  llvm::Error compile_text(const std::string &source, const std::string &text,
                           const Arguments &extra_flags, const std::string &object) const;
  llvm::Error compile_variants(const std::string &source, const Arguments &extra_flags,
                               const std::string &directory) const;
  llvm::Error link_hosted(const Arguments &sources, const Arguments &objects,
                          const Arguments &extra_flags, const std::string &output) const;
  llvm::Expected<std::vector<SameCodeVariants>> build(const Arguments &sources,
                                                      const Arguments &extra_flags,
                                                      const std::string &directory,
                                                      Linker link) const;

  std::stop_token interrupt;
  std::string compiler;
  bool is_clang = false;
  std::string target;
  Arguments flags;
  std::map<std::string, Arguments> build_flags;
  Arguments rest_of_build;
  FunctionChoice choice;
  std::vector<Variant> all_variants;
};

} // namespace dwarfcov::verify
