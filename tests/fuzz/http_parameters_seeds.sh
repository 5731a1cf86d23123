#!/usr/bin/env bash
# Writes queries that set each type of field into the working directory.
set -euo pipefail

printf %s 'GetReport?project=zlib&commit=main&run_id=7' >seed-selector
printf %s 'GetTrend?project=zlib&variants=off&variants=stock&limit=30' >seed-repeated
printf %s 'Compare?head.run_id=2&base.variant=off&max_drop=0.5&include=src/*' >seed-double
printf %s 'ListVariables?page.size=5&page.token=7.100&filter.with_lines=true' >seed-page
printf %s 'ListFunctions?filter.path=./src/[a-z]*&filter.function=infl?te\(*' >seed-filter
printf %s 'Submit?origin.branch_evidence=BRANCH_EVIDENCE_CONFIRMED&origin.commit.time=-1' >seed-enum
