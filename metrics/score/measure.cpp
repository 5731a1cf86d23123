#include "metrics/score/measure.h"

#include "metrics/dwarf/object_reader.h"
#include "metrics/score/scope_union.h"
#include "metrics/score/scorer.h"
#include "metrics/score/undescribed.h"
#include "support/files.h"
#include "toolchain/variant_table.h"

#include "llvm/Support/FileSystem.h"

#include <map>

namespace dwarfcov {
namespace {

/// One variant's object, with all its functions in memory.
class LoadedVariant {
public:
  LoadedVariant(const VariantObject &object, FileNames &file_names)
      : reader(parse_object(map_input(object.path)), {}, file_names, /*threads=*/1) {
    report.set_variant(object.variant);
    reader.describe(report);
    auto keep_body = [&](const Body &body, unsigned) { bodies[body.code().front().begin] = body; };
    auto keep_unit = [&](std::unique_ptr<BodyReader> unit, unsigned) {
      units.push_back(std::move(unit));
    };
    throw_first(reader.read(keep_body, keep_unit));
    RangeSet described;
    for (const auto &[address, body] : bodies)
      llvm::append_range(described, body.code());
    list_undescribed_functions(reader.debug_info(), std::move(described), report);
  }

  v1::ObjectReport score(const LoadedVariant &stock, const AssignedLines &assigned) const {
    ReportBuilder builder;
    Scorer scorer(builder, assigned);
    bool shares_code = this != &stock && report.code_digest() == stock.report.code_digest();
    if (shares_code) {
      for (const auto &[address, body] : stock.bodies) {
        auto own = bodies.find(address);
        scorer.score(unite_scopes(body, own == bodies.end() ? nullptr : &own->second));
      }
    }
    for (const auto &[address, body] : bodies)
      if (!shares_code || !stock.bodies.contains(address))
        scorer.score(body);
    scorer.flush();

    v1::ObjectReport scored = report;
    // A run picks one copy of each group by its source, and must pick the same in every variant.
    if (shares_code)
      scored.set_source(stock.report.source());
    std::move(builder).write(scored, reader.debug_info().code().is_linked());
    return scored;
  }

private:
  ObjectReader reader;
  v1::ObjectReport report;
  std::vector<std::unique_ptr<BodyReader>> units;
  std::map<uint64_t, Body> bodies;
};

} // namespace

llvm::Expected<std::vector<v1::ObjectReport>>
measure_variants(const std::vector<VariantObject> &objects, const std::string &source_root) try {
  auto stock_object = llvm::find_if(
      objects, [](const VariantObject &object) { return object.variant == stock_variant; });
  if (stock_object == objects.end())
    return llvm::createStringError("the variants to measure must include stock");
  std::string assigned_path = assigned_lines_beside(stock_object->path);
  bool from_front_end = llvm::sys::fs::is_regular_file(assigned_path);
  llvm::Expected<std::string> text = from_front_end ? read_file(assigned_path) : "";
  llvm::Expected<AssignedLines> assigned = text ? AssignedLines::parse(*text) : text.takeError();
  if (!assigned)
    return assigned.takeError();

  FileNames file_names(source_root, sandbox_system_root);
  auto read = [&](const VariantObject &object) {
    return with_context("the object of variant " + object.variant,
                        [&] { return std::make_unique<LoadedVariant>(object, file_names); });
  };
  std::vector<v1::ObjectReport> reports;
  std::unique_ptr<LoadedVariant> stock = read(*stock_object);
  auto add = [&](v1::ObjectReport report, bool knows_assignments) {
    if (report.variables().name_size() > 0)
      report.set_line_method(knows_assignments ? v1::LINE_METHOD_FRONT_END
                                               : v1::LINE_METHOD_DECLARATION);
    reports.push_back(std::move(report));
  };
  for (const VariantObject &object : objects) {
    if (&object == &*stock_object) {
      add(stock->score(*stock, *assigned), from_front_end);
    } else if (object.path == stock_object->path) {
      reports.push_back(reports.at(stock_object - objects.begin()));
      reports.back().set_variant(object.variant);
    } else if (std::unique_ptr<LoadedVariant> own = read(object); object.variant == build_variant) {
      add(own->score(*own, {}), false);
    } else {
      add(own->score(*stock, *assigned), from_front_end);
    }
  }
  return reports;
} catch (const ReadError &failure) {
  return llvm::createStringError(failure.what());
}

} // namespace dwarfcov
