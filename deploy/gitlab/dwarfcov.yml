# Include this file, and extend the job with the steps that configure your build:
#
#   dwarfcov:
#     extends: .dwarfcov
#     variables:
#       DWARFCOV_TARBALL: https://.../dwarfcov-VERSION-linux-x86_64.tar.gz
#       DWARFCOV_TARBALL_SHA256: ...
#     before_script:
#       - cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
#
# The image needs glibc 2.36, curl and git, and your compiler unless you gate on a binary.
# The gate comes from dwarfcov.toml or DWARFCOV_* variables. The server goes in the variable
# DWARFCOV_SERVER, and its token in a masked one, DWARFCOV_TOKEN.
.dwarfcov:
  variables:
    # The command, if there is no tarball. tools/dwarfcov/run would build it, on Debian.
    DWARFCOV: dwarfcov
    # To gate on a binary instead, make this "" and set DWARFCOV_BINARY.
    DWARFCOV_BUILD_DIR: build
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      if [ -n "${DWARFCOV_TARBALL:-}" ]; then
        folder=$(mktemp -d)
        curl --fail --silent --show-error --location --retry 3 --output "$folder/download" \
          --url "$DWARFCOV_TARBALL"
        if ! echo "${DWARFCOV_TARBALL_SHA256%% *}  $folder/download" | sha256sum -c >/dev/null; then
          echo "DWARFCOV_TARBALL_SHA256 is not the checksum of DWARFCOV_TARBALL." >&2
          exit 2
        fi
        tar -xzf "$folder/download" --strip-components=1 -C "$folder"
        DWARFCOV=$folder/bin/dwarfcov
      fi
    # A runner that restricts user namespaces has no sandbox. The sources can change this very job,
    # so they gain nothing by that.
    - |
      sandbox=
      if [ -z "${DWARFCOV_SERVER:-}" ] &&
        { "$DWARFCOV" doctor || true; } | grep 'sandbox  *FAILED' >/dev/null; then
        sandbox=--no-sandbox
      fi
    - >-
      "$DWARFCOV" ci $sandbox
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
