// Describes the result of `dwarfcov verify` for people.
#pragma once

#include "report/document.h"
#include "verify/options.h"

namespace dwarfcov::v1 {
class VerifyReport;
}

namespace dwarfcov::verify {

Document describe(const v1::VerifyReport &report, const Options &options);

} // namespace dwarfcov::verify
