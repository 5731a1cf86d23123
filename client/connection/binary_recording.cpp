// Records measured binaries. This is apart from binaries.cpp so that measuring links no gRPC.
#include "client/connection/binaries.h"
#include "client/connection/submit.h"
#include "support/files.h"

namespace dwarfcov {

llvm::Expected<v1::Run> record_binaries(Connection &connection, const Identity &identity,
                                        const BinaryReports &reports,
                                        const v1::CompareRequest &gate) {
  RunInputs inputs{.kind = RunInputs::Kind::binaries};
  for (llvm::StringRef file : source_files(reports.merged))
    inputs.files.push_back(absolute_from(reports.source_root, file.str()));
  llvm::Expected<RunOrigin> run_origin = identity.origin_for(inputs);
  if (!run_origin)
    return run_origin.takeError();
  v1::RecordRequest request;
  *request.mutable_origin() = run_origin->origin;
  request.mutable_origin()->set_series(reports.run.series());
  *request.mutable_setup() = reports.run.setup();
  *request.mutable_notes() = reports.run.notes();
  if (!run_origin->note.empty())
    request.add_notes(run_origin->note);
  request.set_partial(reports.run.state() == v1::Run::STATE_PARTIAL);
  *request.mutable_gate() = gate;
  request.set_for_gate(gate.ByteSizeLong() != 0 || !identity.pipeline().commit.empty());
  std::vector<std::pair<std::string, const v1::ObjectReport *>> units;
  for (const auto &[name, report] : llvm::zip(reports.names, reports.objects))
    units.emplace_back(name, report.get());
  return record_reports(connection, std::move(request), units);
}

} // namespace dwarfcov
