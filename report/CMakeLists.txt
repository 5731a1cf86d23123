add_library(dwarfcov_report STATIC
  badge.cpp
  changes.cpp
  ci_formats.cpp
  csv.cpp
  describe_admin.cpp
  describe_audits.cpp
  describe_comparison.cpp
  describe_losses.cpp
  describe_overview.cpp
  describe_run.cpp
  describe_trend.cpp
  document.cpp
  json.cpp
  wording.cpp)
target_link_libraries(dwarfcov_report PUBLIC dwarfcov_options dwarfcov_messages PRIVATE fmt::fmt LLVMSupport)
