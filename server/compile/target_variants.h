// The built-in variants that change the code. Each is a pass of the plugin for one architecture,
// and takes a compile of its own.
#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

constexpr llvm::StringRef target_variants[] = {"split-and", "return-pair"};

/// Fails if `variant` is one of them, and `triple` is not its architecture.
llvm::Error check_variant_target(const std::string &variant, const std::string &triple);

/// What the plugin is to do for `triple` in the compile of `variant`, besides tracking.
std::vector<std::string> plugin_options_for_target(const std::string &variant,
                                                   const std::string &triple);

} // namespace dwarfcov
