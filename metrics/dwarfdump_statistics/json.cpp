// Writes the statistics as JSON, with the keys of llvm-dwarfdump and in its order.
#include "metrics/dwarfdump_statistics/statistics.h"
#include "support/text.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov::dwarfdump {
namespace {

/// The version of llvm-dwarfdump's definitions that LLVM 22 prints.
constexpr int statistics_version = 9;

using Roles = llvm::ArrayRef<RoleCounts>;

uint64_t sum_of(Roles roles, RoleCounts::Column column) {
  uint64_t sum = 0;
  for (const RoleCounts &role : roles)
    add_to(sum, role.values[column]);
  return sum;
}

class Writer {
public:
  Writer(const Statistics &counts, llvm::json::OStream &json) : counts(counts), json(json) {}

  void write_functions() {
    uint64_t with_location = 0, out_of_line = 0, inlined = 0;
    for (const auto &[identity, function] : counts.functions) {
      with_location += function.has_source_location;
      out_of_line += function.out_of_line_copies;
      inlined += function.inlined_copies;
    }
    put("#functions", counts.functions.size());
    put("#functions with location", with_location);
    put("#out-of-line functions", out_of_line);
    put("#inlined functions", inlined);
    put("#inlined functions with abstract origins", counts.values[Statistics::inlined_with_origin]);

    // Every copy of a function is taken to have all the variables that any copy has.
    uint64_t variables = counts.values[Statistics::global_variables];
    for (auto [variable, identity] : counts.function_by_variable)
      if (auto function = counts.functions.find(identity); function != counts.functions.end())
        variables += function->second.out_of_line_copies + function->second.inlined_copies;
    put("#unique source variables", counts.function_by_variable.size());
    put("#source variables", variables);
    put("#source variables with location", counts.values[Statistics::variables_with_location]);
    put("#call site entries", counts.values[Statistics::inlined_call_sites]);
    put("#call site DIEs", counts.values[Statistics::call_sites]);
    put("#call site parameter DIEs", counts.values[Statistics::call_site_parameters]);
  }

  void write_bytes(const std::string &group, Roles roles) {
    std::string start = "sum_all_" + group + "(#bytes in ";
    put(start + "parent scope)", sum_of(roles, RoleCounts::scope_bytes));
    if (roles.size() > 1)
      put(start + "any scope covered by DW_AT_location)", sum_of(roles, RoleCounts::listed_bytes));
    put(start + "parent scope covered by DW_AT_location)",
        sum_of(roles, RoleCounts::covered_bytes));
    put(start + "parent scope covered by DW_OP_entry_value)",
        sum_of(roles, RoleCounts::entry_value_bytes));
  }

  void write_entries(const std::string &group, const RoleCounts &role) {
    put(group, role.values[RoleCounts::entries]);
    put(group + " with source location", role.values[RoleCounts::with_source_location]);
    put(group + " with type", role.values[RoleCounts::with_type]);
    put(group + " with binary location", role.values[RoleCounts::with_location]);
  }

  void write_sections(const llvm::object::ObjectFile &file) {
    llvm::MapVector<llvm::StringRef, uint64_t> sizes;
    for (llvm::object::SectionRef section : file.sections())
      if (section.isDebugSection())
        sizes[unwrap(section.getName())] += section.getSize();
    for (auto [name, size] : sizes)
      put("#bytes in " + as_text(name), size);
  }

  void write_histograms(const std::string &group, Roles roles) {
    uint64_t processed = 0;
    for (const RoleCounts &role : roles)
      processed += std::reduce(role.histogram.begin(), role.histogram.end());
    put(group + " processed by location statistics", processed);
    write_histogram(group, roles, &RoleCounts::histogram);
    write_histogram(group + " - entry values", roles, &RoleCounts::histogram_without_entry_values);
  }

  void write_lines() {
    put("#bytes with line information", counts.values[Statistics::line_bytes]);
    put("#bytes with line-0 locations", counts.values[Statistics::line_zero_bytes]);
    put("#line entries", counts.values[Statistics::line_rows]);
    put("#line entries (is_stmt)", counts.values[Statistics::statement_rows]);
    put("#line entries (unique)", counts.places.size() + counts.places_on_line_zero.size());
    put("#line entries (unique non-0)", counts.places.size());
  }

  void put(const std::string &key, uint64_t count) {
    json.attribute(key, count == UINT64_MAX ? llvm::json::Value("overflowed") : count);
  }

private:
  void write_histogram(const std::string &group, Roles roles,
                       RoleCounts::Histogram RoleCounts::*histogram) {
    static constexpr const char *buckets[] = {"0%",        "(0%,10%)",  "[10%,20%)",  "[20%,30%)",
                                              "[30%,40%)", "[40%,50%)", "[50%,60%)",  "[60%,70%)",
                                              "[70%,80%)", "[80%,90%)", "[90%,100%)", "100%"};
    for (auto [index, bucket] : llvm::enumerate(buckets)) {
      uint64_t count = 0;
      for (const RoleCounts &role : roles)
        count += (role.*histogram)[index];
      put(group + " with " + bucket + " of parent scope covered by DW_AT_location", count);
    }
  }

  const Statistics &counts;
  llvm::json::OStream &json;
};

} // namespace

std::string to_json(const Statistics &counts, const DebugInfo &info, llvm::StringRef file) {
  const llvm::object::ObjectFile &object = *info.main_file()->object().file;
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::json::OStream json(out, 2);
  Writer writer(counts, json);
  json.object([&] {
    json.attribute("version", statistics_version);
    json.attribute("file", as_text(file));
    json.attribute("format", object.getFileFormatName());
    writer.write_functions();
    writer.write_bytes("variables", counts.roles);
    writer.write_bytes("params", counts.roles[parameter]);
    writer.write_bytes("local_vars", counts.roles[local]);
    writer.put("#bytes within functions", counts.values[Statistics::function_bytes]);
    writer.put("#bytes within inlined functions", counts.values[Statistics::inlined_bytes]);
    writer.write_entries("#params", counts.roles[parameter]);
    writer.write_entries("#local vars", counts.roles[local]);
    writer.write_sections(object);
    writer.write_histograms("#variables", counts.roles);
    writer.write_histograms("#params", counts.roles[parameter]);
    writer.write_histograms("#local vars", counts.roles[local]);
    writer.write_lines();
  });
  return text + "\n";
}

} // namespace dwarfcov::dwarfdump
