# Include this file, and extend the job with the steps that configure your build:
#
#   dwarfcov:
#     extends: .dwarfcov
#     before_script:
#       - cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
#
# The gate comes from dwarfcov.toml or DWARFCOV_* variables. The server goes in the variable
# DWARFCOV_SERVER, and its token in a masked one, DWARFCOV_TOKEN.
.dwarfcov:
  variables:
    # Such as tools/dwarfcov/run, which builds it on Debian 12.
    DWARFCOV: dwarfcov
    # To gate on a binary instead, make this "" and set DWARFCOV_BINARY.
    DWARFCOV_BUILD_DIR: build
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - >-
      "$DWARFCOV" ci
      --report junit=dwarfcov-reports/junit.xml
      --report gitlab=dwarfcov-reports/code-quality.json
      --report html=dwarfcov-reports/report.html
      --report badge=dwarfcov-reports/badge.svg
      --report json=dwarfcov-reports/report.json
      || { status=$?; if grep -qs '^ "has_history": true' dwarfcov-reports/report.json;
      then exit 3; fi; exit "$status"; }
  # Without a base, the job shows a warning, but only while the project has no history.
  allow_failure:
    exit_codes: 4
  artifacts:
    when: always
    expose_as: Debug info coverage
    paths:
      - dwarfcov-reports/
    reports:
      junit: dwarfcov-reports/junit.xml
      codequality: dwarfcov-reports/code-quality.json
