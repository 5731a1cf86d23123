// Compares the code, data and relocations of two objects, function by function.
//
// Any difference fails the audit. To keep the report short, those that only follow from another,
// such as a call whose callee has moved, are listed only if there is no other.
#pragma once

#include "proto/audit_counts.h"

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Makes the audit "check-codegen". In a listing, "-" is without debug info and "+" is with it.
llvm::Expected<v1::Audit> compare_code(const std::string &without_debug_info,
                                       const std::string &with_debug_info);

} // namespace dwarfcov
