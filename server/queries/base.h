// Finds the run that a commit should be compared with.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Passes over partial runs, against which nothing could pass.
llvm::Expected<v1::FindBaseResponse> find_base(Transaction &tx, const v1::FindBaseRequest &request);

} // namespace dwarfcov
