#include "report/badge.h"

#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {

std::string to_badge(const v1::Run &run, const std::string &variant) {
  auto found = std::ranges::find(run.variants(), variant, &v1::VariantResult::name);
  std::optional<double> coverage;
  bool has_failed = run.state() == v1::Run::STATE_FAILED ||
                    (run.has_newer_failure() && run.newer_failure().commit() != run.commit());
  if (run.state() == v1::Run::STATE_COMPLETE && !has_failed && found != run.variants().end())
    coverage = byte_coverage(found->totals());
  std::string value = coverage                                ? percent_text(coverage)
                      : has_failed                            ? "failed"
                      : run.state() == v1::Run::STATE_PARTIAL ? "partial"
                                                              : "unknown";
  // An optimized build at 65% is doing well.
  const char *colour = !coverage        ? "#6e7781"
                       : *coverage < 40 ? "#cf222e"
                       : *coverage < 60 ? "#9a6700"
                                        : "#1a7f37";
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="164" height="20" role="img">
  <title>debug coverage: {0}</title>
  <rect width="164" height="20" rx="3" fill="#444c56"/>
  <path d="M104 0h57q3 0 3 3v14q0 3 -3 3h-57z" fill="{1}"/>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
    <text x="52" y="14">debug coverage</text>
    <text x="134" y="14">{0}</text>
  </g>
</svg>
)",
      value, colour);
}

} // namespace dwarfcov
