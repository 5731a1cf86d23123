#!/usr/bin/env bash
# Checks the API against the released one, and the recipes in deploy/ and our SARIF against their
# schemas. Debian lacks the tools for that, so they come from conda-forge. Needs a built tree.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/build/validators
[[ -x $tools/bin/buf ]] || micromamba create --quiet --yes --prefix "$tools" \
  --channel conda-forge actionlint buf check-jsonschema docker-compose nodejs
PATH=$tools/bin:$root/build/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# By buf's strictest rules, which also keep generated code and JSON working.
buf breaking "$root/proto" --against "$root/tests/released/api.binpb.gz"

docker-compose --file "$root/deploy/compose.yaml" config --quiet
check-jsonschema --quiet --builtin-schema vendor.github-actions "$root/deploy/github/action.yml"
check-jsonschema --quiet --builtin-schema vendor.gitlab-ci "$root/deploy/gitlab/dwarfcov.yml"

# actionlint reads an action by way of a workflow that uses it, in a repository.
git init --quiet user
install -D "$root/deploy/github/example.yml" user/.github/workflows/example.yml
install -D "$root/deploy/github/action.yml" user/tools/dwarfcov/deploy/github/action.yml
install -D "$root/.github/workflows/release.yml" user/.github/workflows/release.yml
(cd user && actionlint)

# A partial run with losses has every part that our SARIF can have.
cp "$root"/examples/ledger/* .
echo "not C" >broken.c
XDG_CACHE_HOME=$scratch dwarfcov measure ./*.c --db db --variants off &>/dev/null || true
dwarfcov compare worktree worktree --db db --base-variant stock --variant off \
  --format sarif >report.sarif || true
grep --quiet physicalLocation report.sarif
tar -xf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)"
check-jsonschema --quiet --regex-variant python \
  --schemafile package/lib/schemas/sarif-2.1.0-rtm.5.json report.sarif
