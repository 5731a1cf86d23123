#!/usr/bin/env bash
# The action's work: runs `dwarfcov ci`, and then creates or updates its pull-request comment.
set -euo pipefail

dwarfcov=$(env -u INPUT_TOKEN -u INPUT_SERVER_TOKEN "$(dirname "$0")/install.sh")

# A runner that restricts user namespaces has no sandbox. Under these events the sources are the
# workflow's own, so they can already do all that the job can. Under pull_request_target and its
# like they may be a stranger's.
compiles_without_sandbox() {
  local events='push|pull_request|merge_group|create|release|schedule|workflow_dispatch'
  [[ ${GITHUB_EVENT_NAME:-push} =~ ^($events)$ &&
    $(env -u INPUT_TOKEN "$dwarfcov" doctor) =~ sandbox\ +FAILED ]]
}

reports=$RUNNER_TEMP/dwarfcov/reports
rm -rf "$reports"
arguments=(ci)
while IFS= read -r binary; do
  [[ -z $binary ]] || arguments+=(--binary "$binary")
done <<<"${INPUT_BINARY:-}"
((${#arguments[@]} > 1)) || arguments+=(-p "$INPUT_BUILD_DIR")
[[ -z ${INPUT_SERIES:-} ]] || arguments+=(--series "$INPUT_SERIES")
if [[ -n $INPUT_SERVER ]]; then
  arguments+=(--server "$INPUT_SERVER")
  export DWARFCOV_TOKEN=${INPUT_SERVER_TOKEN:-${DWARFCOV_TOKEN:-}}
else
  arguments+=(--db "$RUNNER_TEMP/dwarfcov/store/dwarfcov.db")
  if [[ ${arguments[1]} == -p ]] && compiles_without_sandbox; then
    echo "::notice::This runner has no sandbox, so the sources are compiled as the build does it."
    arguments+=(--no-sandbox)
  fi
fi
for report in markdown=report.md html=report.html json=report.json sarif=report.sarif \
  junit=junit.xml badge=badge.svg; do
  arguments+=(--report "${report%=*}=$reports/${report#*=}")
done

# Names from the sources appear in the log, where the runner would take "::..." for a command.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
status=0
env -u INPUT_TOKEN "$dwarfcov" "${arguments[@]}" 2>&1 || status=$?
echo "::$pause::"

# api METHOD PATH [CURL-OPTION...]. The token stays off the command line.
api() {
  curl --fail --silent --show-error --max-time 60 --request "$1" "${@:3}" \
    --header @<(echo "Authorization: Bearer $INPUT_TOKEN") \
    --header "Content-Type: application/json" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$2"
}

update_comment() {
  local marker comments id page method=POST path=$1/comments
  marker=$(head -n 1 "$reports/report.md")
  for ((page = 1; ; page++)); do
    comments=$(api GET "$1/comments?per_page=100&page=$page") || return
    id=$(jq --arg marker "$marker" 'first(.[] | select(.body | startswith($marker)) | .id)' \
      <<<"$comments")
    if [[ -n $id ]]; then
      method=PATCH path=comments/$id
      break
    fi
    [[ $(jq length <<<"$comments") == 100 ]] || break
  done
  jq --raw-input --slurp '{body: .}' "$reports/report.md" |
    api "$method" "$path" --data-binary @- >/dev/null
}

if [[ $INPUT_COMMENT == true && -f $reports/report.json ]]; then
  pull_request=$(jq --raw-output .pull_request "$reports/report.json")
  # A fork's token cannot write, which is no reason to fail its pull request.
  if [[ -n $pull_request ]] && ! update_comment "$pull_request"; then
    echo "::warning::The comment could not be written; the report is in the step summary."
  fi
fi
# On a project's first runs, a missing base is nobody's fault. Later it would let a loss through.
if ((status == 4)) && grep -qs '^ "has_history": true' "$reports/report.json"; then
  echo "::error::The project has measured commits, but none of them is a base for this one."
elif ((status == 4)); then
  echo "::warning::There is no measured base to compare with."
  status=0
fi
exit "$status"
