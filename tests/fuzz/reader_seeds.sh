#!/usr/bin/env bash
# lint reads the same kinds of binary as the reader, so it starts from the same seeds.
exec bash "$(dirname "$0")/reader_seeds.sh"
