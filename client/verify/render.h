// What a check found, for people.
#pragma once

#include "client/verify/options.h"
#include "report/document.h"

namespace dwarfcov::v1 {
class VerifyReport;
}

namespace dwarfcov::verify {

Document describe(const v1::VerifyReport &report, const Options &options);

} // namespace dwarfcov::verify
