// Finds the run that a commit should be compared with.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Skips partial runs, since no gate could pass against one.
llvm::Expected<v1::FindBaseResponse> find_base(Transaction &tx, const v1::FindBaseRequest &request);

} // namespace dwarfcov
