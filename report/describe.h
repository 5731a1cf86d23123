// The results of the commands, for people.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "report/document.h"

namespace dwarfcov {

/// The variants side by side.
Document describe(const v1::Run &run);
Document describe(const v1::Overview &overview);
Document describe(const v1::Trend &trend);
Document describe(const v1::CompareResponse &response);

} // namespace dwarfcov
