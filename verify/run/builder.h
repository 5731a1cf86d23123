// Compiles and links one program in each variant.
#pragma once

#include "toolchain/variants.h"
#include "verify/debugger/executable.h"
#include "verify/options.h"

namespace dwarfcov::verify {

/// Variants whose code and data are identical, so that one run can judge them all.
struct Twins {
  std::vector<std::string> names;
  std::vector<Executable> executables;
};

class Builder {
public:
  /// Checks that the compiler runs and can do what the options ask.
  static llvm::Expected<Builder> create(const Options &options);

  const std::vector<std::string> &all_flags() const { return flags; }
  const std::vector<Variant> &variants() const { return all_variants; }

  /// Writes DIRECTORY/VARIANT.elf for each variant, from a source that needs no C library.
  llvm::Expected<std::vector<Twins>> build_bare(const std::string &source,
                                                const std::string &runtime_object,
                                                const std::string &directory) const;
  llvm::Error compile_runtime(const std::string &source, const std::string &object) const;

  /// The same for a program that uses the system's libraries, once its references are built.
  /// If some functions are not to be inlined, the files go to DIRECTORY/out-of-line.
  llvm::Expected<std::vector<Twins>>
  build_hosted(const std::vector<std::string> &sources, const std::string &directory,
               const std::vector<std::string> &not_inlined = {}) const;
  /// Two unoptimized builds, which differ only in the addresses of code, data and heap.
  llvm::Expected<std::vector<Executable>> build_references(const std::vector<std::string> &sources,
                                                           const std::string &directory) const;
  /// Explains a failed build, if not even an empty program in the language of `sources` can be
  /// built for the target.
  llvm::Error check_libraries(const std::vector<std::string> &sources,
                              const std::string &directory) const;

private:
  using Words = std::vector<std::string>;
  using Linker = llvm::function_ref<llvm::Error(const Variant &, const Words &objects,
                                                const std::string &output)>;

  llvm::Error run(Words arguments) const;
  Words compiler_command(const Words &extra_flags) const;
  llvm::Error compile(const std::string &source, const Words &extra_flags,
                      const std::string &object) const;
  llvm::Error compile_variants(const std::string &source, const Words &extra_flags,
                               const std::string &directory) const;
  llvm::Error link_hosted(const Words &sources, const Words &objects, const Words &extra_flags,
                          const std::string &output) const;
  llvm::Expected<std::vector<Twins>> build(const Words &sources, const Words &extra_flags,
                                           const std::string &directory, Linker link) const;

  std::stop_token interrupt;
  std::string compiler;
  bool is_clang = false;
  std::string target;
  Words flags;
  std::vector<Variant> all_variants;
};

} // namespace dwarfcov::verify
