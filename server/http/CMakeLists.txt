add_library(dwarfcov_http STATIC
  parameters.cpp
  routes.cpp
  web_server.cpp)
target_link_libraries(dwarfcov_http
  PUBLIC dwarfcov_options
  PRIVATE dwarfcov_dashboard dwarfcov_report dwarfcov_service PkgConfig::httplib)
