#include "server/store/units.h"

#include "support/error.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {

std::optional<int64_t> find_unit(Transaction &tx, const std::string &key) {
  return tx.find("SELECT id FROM units WHERE key = ?", key);
}

int64_t store_unit(Transaction &tx, const UnitRecord &unit) {
  if (std::optional<int64_t> id = find_unit(tx, unit.key))
    return *id;
  int64_t id = tx.insert("INSERT INTO units (key, name, error, notes) VALUES (?, ?, ?, ?)",
                         unit.error.empty() ? SqlValue(unit.key) : nullptr, unit.name, unit.error,
                         llvm::join(unit.notes, "\n"));
  for (const auto &[variant, report] : unit.reports)
    tx.execute("INSERT INTO unit_reports VALUES (?, ?, ?)", id, variant, store_blob(tx, report));
  for (const auto &[name, digest] : unit.sources)
    tx.execute("INSERT INTO unit_sources SELECT ?, ?, id FROM blobs WHERE digest = ?", id, name,
               digest);
  return id;
}

llvm::Expected<std::vector<UnitReport>> load_reports(Transaction &tx, int64_t run,
                                                     const std::string &variant) {
  std::vector<UnitReport> reports;
  for (Rows rows = tx.query("SELECT units.name, digest FROM run_units"
                            " JOIN unit_reports USING (unit) JOIN units ON units.id = unit"
                            " JOIN blobs ON blobs.id = report"
                            " WHERE run = ? AND variant = ? ORDER BY unit",
                            run, variant);
       rows.next();) {
    llvm::Expected<std::string> content = load_blob(tx, rows.text(1));
    if (!content)
      return within("run " + llvm::Twine(run) + ", " + rows.text(0), content.takeError());
    auto report = std::make_shared<v1::ObjectReport>();
    if (!report->ParseFromString(*content))
      return fail(ErrorKind::internal, "the stored report of " + rows.text(0) + " is damaged");
    reports.push_back({rows.text(0), std::move(report)});
  }
  return reports;
}

std::optional<std::string> find_source(Transaction &tx, int64_t run, const std::string &name) {
  Rows row = tx.query("SELECT digest FROM run_units JOIN unit_sources USING (unit)"
                      " JOIN blobs ON blobs.id = content WHERE run = ? AND name = ?",
                      run, name);
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

llvm::Expected<RunReport> merge_units(const std::vector<UnitReport> &units) {
  std::vector<std::shared_ptr<const v1::ObjectReport>> reports;
  reports.reserve(units.size());
  for (const UnitReport &unit : units)
    reports.push_back(unit.report);
  return RunReport::merge(std::move(reports));
}

} // namespace dwarfcov
