#include "client/connection/binaries.h"

#include "metrics/audit/merge.h"
#include "metrics/compare/source_lines.h"
#include "metrics/score/measure.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// A binary can name any number of compilers and flags, and a run's setup has a limit.
constexpr size_t max_setup_words = 100;
constexpr size_t max_setup_word_bytes = 100;

std::string name_of(const std::string &binary) {
  return as_text(fs::path(llvm::StringRef(binary).rtrim('/').str()).filename().native());
}

llvm::Expected<BinaryReports> read_binaries(const BinaryOptions &options) {
  BinaryReports reports;
  std::set<fs::path> seen;
  for (const std::string &binary : options.files) {
    // A glob such as libz.so* names one file several times.
    std::error_code error;
    if (!seen.insert(fs::canonical(binary, error)).second && !error)
      continue;
    llvm::Expected<Analysis> analysis = analyze_file(binary, options.reader);
    if (!analysis && !options.reader.allow_partial)
      return analysis.takeError();
    if (!analysis) {
      reports.problems.push_back(as_text(llvm::toString(analysis.takeError())));
      continue;
    }
    reports.producers.merge(analysis->producers);
    for (v1::ObjectReport &report : analysis->reports) {
      reports.names.push_back(name_of(binary) + "#" + std::to_string(reports.names.size() + 1));
      reports.objects.push_back(std::make_shared<v1::ObjectReport>(std::move(report)));
    }
  }
  if (reports.objects.empty())
    return llvm::createStringError(reports.problems.empty()
                                       ? options.files.front() + ": has no debug info, and no code"
                                       : reports.problems.front());
  return reports;
}

/// gcc names its flags after its version, and so does clang with -grecord-command-line.
v1::Setup setup_of(const std::set<std::string> &producers) {
  std::set<llvm::StringRef> compilers, flags;
  for (llvm::StringRef producer : producers) {
    llvm::StringRef compiler = producer.split(" -").first;
    compilers.insert(compiler);
    for (llvm::StringRef word : llvm::split(producer.drop_front(compiler.size()), ' '))
      if (word.starts_with("-") && !word.contains('/') && word.size() <= max_setup_word_bytes)
        flags.insert(word);
  }
  v1::Setup setup;
  setup.set_metric_version(metric_version);
  std::string version = llvm::join(compilers, "; ");
  // This equals digest_of(version), for which OpenSSL would take two milliseconds to start.
  setup.mutable_toolchain()->set_digest(
      llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(version)), /*LowerCase=*/true));
  setup.mutable_toolchain()->set_version(
      as_text(version.substr(0, max_setup_words * max_setup_word_bytes / 10)));
  for (llvm::StringRef flag : flags)
    if (static_cast<size_t>(setup.flags_size()) < max_setup_words)
      setup.add_flags(flag.str());
  return setup;
}

/// Builds the run as it would be recorded.
v1::Run make_run(const BinaryOptions &options, const Identity &identity,
                 const BinaryReports &reports, const RunReport &merged) {
  v1::Run run;
  run.set_project(identity.project());
  run.set_series(!options.identity.series.empty() ? options.identity.series
                 : options.files.size() == 1      ? name_of(options.files.front())
                                                  : "binaries");
  run.set_commit(identity.commit(options.identity.commit));
  run.set_branch(identity.branch());
  run.mutable_notes()->Add(reports.problems.begin(), reports.problems.end());
  for (const std::string &problem : merged.problems())
    run.add_notes(problem);
  run.set_state(run.notes().empty() ? v1::Run::STATE_COMPLETE : v1::Run::STATE_PARTIAL);
  run.mutable_progress()->set_units(reports.objects.size());
  run.mutable_progress()->set_finished(reports.objects.size());
  *run.mutable_setup() = setup_of(reports.producers);
  v1::VariantResult &stock = *run.add_variants();
  stock.set_name(stock_variant);
  stock.set_debug_only(true);
  stock.set_code_digest(merged.code_digest());
  std::vector<UnitReport> units;
  units.reserve(reports.objects.size());
  for (const auto &[name, report] : llvm::zip(reports.names, reports.objects))
    units.push_back({name, report});
  *stock.mutable_sizes() = merge_sizes(units);
  return run;
}

/// A file that is newer than the binaries may not be the one that they were built from.
void add_line_hashes(const BinaryOptions &options, BinaryReports &reports) {
  std::error_code ignored;
  auto newest = fs::file_time_type::min();
  for (const std::string &binary : options.files)
    newest = std::max(newest, fs::last_write_time(binary, ignored));
  std::vector<llvm::StringRef> newer;
  for (llvm::StringRef file : source_files(reports.merged)) {
    std::string text =
        as_text(file) == file ? read_project_file(reports.source_root, file.str()) : "";
    if (text.empty())
      continue;
    if (fs::last_write_time(fs::path(reports.source_root) / file.str(), ignored) > newest) {
      newer.push_back(file);
      continue;
    }
    std::vector<uint32_t> hashes = hash_lines(text);
    (*reports.objects.front()->mutable_line_hashes())[file.str()].mutable_values()->Add(
        hashes.begin(), hashes.end());
  }
  if (!newer.empty())
    reports.run.add_notes(newer.front().str() +
                          " is newer than what is measured; if it was edited, build again");
}

} // namespace

std::set<llvm::StringRef> source_files(const RunReport &merged) {
  std::set<llvm::StringRef> files;
  for (const RunReport::Function &function : merged.all_functions())
    files.insert(function.key.file);
  return files;
}

std::string read_project_file(const std::string &source_root, const std::string &file) {
  std::string root = real_directory("/", source_root), path = real_directory(root, file);
  std::error_code ignored;
  if (file.starts_with('/') || !is_within(path, root) || llvm::StringRef(path).contains("/.git/") ||
      !fs::is_regular_file(path, ignored))
    return "";
  return llvm::expectedToOptional(read_file(path)).value_or("");
}

std::string source_root_of(const std::string &given, const Identity &identity) {
  return given.empty() ? identity.root() : fs::absolute(given).native();
}

llvm::Expected<BinaryReports> measure_binaries(BinaryOptions options, const Identity &identity) {
  std::string &root = options.reader.source_root;
  root = source_root_of(root, identity);
  options.reader.list_undescribed |= options.for_recording;
  llvm::Expected<BinaryReports> reports = read_binaries(options);
  if (!reports)
    return reports;
  reports->source_root = root;
  if (llvm::Error error = RunReport::merge({reports->objects.begin(), reports->objects.end()},
                                           options.reader.threads)
                              .moveInto(reports->merged))
    return error;
  reports->run = make_run(options, identity, *reports, reports->merged);
  const std::string &commit = reports->run.commit();
  bool is_other_commit =
      identity.checkout() && commit != identity.commit("") && identity.checkout()->resolve(commit);
  if (options.for_recording && !is_other_commit)
    add_line_hashes(options, *reports);
  return reports;
}

} // namespace dwarfcov
