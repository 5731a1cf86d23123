#include "report/ci_formats.h"

#include "report/changes.h"
#include "report/describe.h"
#include "support/version.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using llvm::json::Array;
using llvm::json::Object;

constexpr size_t max_comment_bytes = 65'536;
constexpr const char *rule_id = "location-lost";
constexpr const char *rule_description =
    "The debug info no longer says where this variable is, on lines where it did at the base "
    "commit. A debugger prints <optimized out> there.";
constexpr const char *rule_help =
    "Check whether the change removed the variable's last use, or altered the flags of its file. "
    "`dwarfcov explain FILE --variable FUNCTION:NAME` names the compiler pass that lost it. To "
    "accept "
    "such losses, raise the gate's limits or exclude the file in dwarfcov.toml.";

std::string json_text(llvm::json::Value value) {
  return llvm::formatv("{0:2}\n", std::move(value));
}

/// A path relative to the checkout, or else a file URI.
std::string uri_of(const std::string &file) {
  std::string uri = file.starts_with('/') ? "file://" : "";
  for (unsigned char c : file)
    uri += llvm::isAlnum(c) || llvm::is_contained(llvm::StringRef("/-._~"), c)
               ? std::string(1, c)
               : fmt::format("%{:02X}", c);
  return uri;
}

/// In a message, brackets would make a link.
std::string as_sarif_text(const std::string &text) {
  std::string escaped;
  for (char c : text)
    escaped += c == '[' || c == ']' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return escaped;
}

bool is_incomplete(const v1::CompareResponse &response) {
  return is_partial(response) || response.verdict() == v1::CompareResponse::VERDICT_NO_BASE;
}

std::string incompleteness_text(const v1::CompareResponse &response) {
  return is_partial(response) ? "Some units could not be measured, so the comparison is partial."
                              : printable(response.base_choice());
}

} // namespace

std::string to_comment(const v1::CompareResponse &response) {
  const v1::Run &head = response.head();
  std::string marker = fmt::format(
      "<!-- dwarfcov {:016x} -->\n",
      llvm::xxh3_64bits(head.project() + "\n" + head.series() + "\n" + response.head_variant()));
  v1::CompareResponse shown = response;
  for (size_t rows = 1000;; rows /= 2) {
    if (shown.has_comparison())
      keep_first_changes(*shown.mutable_comparison(), rows);
    std::string text = marker + describe(shown).markdown();
    if (text.size() <= max_comment_bytes)
      return text;
    if (rows == 0)
      return text.substr(0, text.rfind('\n', max_comment_bytes - 1) + 1);
  }
}

std::string to_junit(const v1::CompareResponse &response) {
  std::string cases;
  std::map<std::string, size_t> counts;
  auto add_case = [&](const std::string &attributes, const std::string &outcome,
                      const std::string &message) {
    ++counts[""];
    cases += "    <testcase " + attributes + ">";
    if (!outcome.empty()) {
      ++counts[outcome];
      cases += fmt::format("<{0} message=\"{1}\">{1}</{0}>", outcome, as_markup(message));
    }
    cases += "</testcase>\n";
  };

  std::string reasons = llvm::join(response.reasons(), " ");
  std::string gate = R"(classname="dwarfcov" name="gate")";
  if (blocks_pipeline(response))
    add_case(gate, "failure", reasons);
  else if (is_incomplete(response))
    add_case(gate, is_partial(response) || !response.advisory() ? "error" : "skipped",
             incompleteness_text(response));
  else
    add_case(gate, reasons.empty() ? "" : "skipped", "Advisory: " + reasons);
  // GitLab drops a case with another's name, so the fingerprint is part of it.
  for (const LossNotice &loss : loss_notices(response))
    add_case(fmt::format(R"(classname="{}" name="{} [{}]" file="{}" line="{}")",
                         as_markup(loss.function), as_markup(loss.variable), loss.fingerprint,
                         as_markup(loss.file), loss.line),
             blocks_pipeline(response) ? "failure" : "skipped", loss.message);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="dwarfcov {}" tests="{}" failures="{}" errors="{}" skipped="{}" time="0">
{}  </testsuite>
</testsuites>
)",
                     as_markup(response.head().series()), counts[""], counts["failure"],
                     counts["error"], counts["skipped"], cases);
}

std::string to_sarif(const v1::CompareResponse &response) {
  Array results;
  for (const LossNotice &loss : loss_notices(response))
    results.push_back(Object{
        {"ruleId", rule_id},
        {"ruleIndex", 0},
        {"level", blocks_pipeline(response) ? "error" : "warning"},
        {"message", Object{{"text", as_sarif_text(loss.message)}}},
        {"partialFingerprints", Object{{"variable/v1", loss.fingerprint},
                                       {"primaryLocationLineHash", loss.fingerprint + ":1"}}},
        {"locations", Array{Object{{"physicalLocation",
                                    Object{{"artifactLocation", Object{{"uri", uri_of(loss.file)}}},
                                           {"region", Object{{"startLine", loss.line}}}}}}}}});
  Array notifications;
  if (is_incomplete(response))
    notifications.push_back(
        Object{{"level", is_partial(response) ? "error" : "warning"},
               {"message", Object{{"text", as_sarif_text(incompleteness_text(response))}}}});
  Object rule{{"id", rule_id},
              {"shortDescription",
               Object{{"text", "A debugger shows this variable in fewer places than before."}}},
              {"name", "LocationLost"},
              {"fullDescription", Object{{"text", rule_description}}},
              {"help", Object{{"text", rule_help}}},
              {"defaultConfiguration", Object{{"level", "warning"}}},
              {"properties",
               Object{{"tags", Array{"maintainability", "debug-info"}}, {"precision", "high"}}}};
  Object run{
      {"tool", Object{{"driver", Object{{"name", "dwarfcov"},
                                        {"semanticVersion", DWARFCOV_VERSION},
                                        {"rules", Array{std::move(rule)}}}}}},
      // GitHub keeps the results of each category apart, and a matrix has a series for each job.
      {"automationDetails", Object{{"id", "dwarfcov/" + response.head().series() + "/"}}},
      {"invocations", Array{Object{{"executionSuccessful", !is_partial(response)},
                                   {"toolExecutionNotifications", std::move(notifications)}}}},
      {"results", std::move(results)}};
  return json_text(Object{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                          {"version", "2.1.0"},
                          {"runs", Array{std::move(run)}}});
}

std::string to_code_quality(const v1::CompareResponse &response) {
  Array issues;
  auto add = [&](const char *check, const LossNotice &notice, const char *severity) {
    issues.push_back(Object{
        {"check_name", check},
        {"description", notice.message},
        {"fingerprint", notice.fingerprint},
        {"severity", severity},
        {"location", Object{{"path", notice.file}, {"lines", Object{{"begin", notice.line}}}}}});
  };
  if (is_incomplete(response))
    add("incomplete",
        {.file = response.head().failures().empty() ? "." : response.head().failures(0).path(),
         .message = incompleteness_text(response),
         .fingerprint = "dwarfcov-incomplete"},
        is_partial(response) ? "critical" : "info");
  for (const LossNotice &loss : loss_notices(response))
    add(rule_id, loss, blocks_pipeline(response) ? "major" : "minor");
  return json_text(std::move(issues));
}

} // namespace dwarfcov
