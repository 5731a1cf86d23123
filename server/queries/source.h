// Serves the text of a project's files, as a run compiled them.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

llvm::Expected<v1::GetSourceResponse> get_source(Transaction &tx,
                                                 const v1::GetSourceRequest &request);

} // namespace dwarfcov
