// Prints what a check found, for people.
#pragma once

#include "client/verify/options.h"

namespace dwarfcov::v1 {
class VerifyReport;
}

namespace dwarfcov::verify {

void print_text(const v1::VerifyReport &report, const Options &options, llvm::raw_ostream &out);

} // namespace dwarfcov::verify
