#!/usr/bin/env bash
# Writes compilation databases with each form of entry into the working directory.
set -euo pipefail

cat >seed-command <<'END'
[{"directory": ".", "file": "src/a.c",
  "command": "CCACHE_DIR=c ccache gcc -O2 -g -DDATA='\"/data\"' -I ../inc -MD -MF a.d -c src/a.c"}]
END
cat >seed-arguments <<'END'
[{"directory": "out", "file": "../b.cpp",
  "arguments": ["aarch64-linux-gnu-g++-12", "-std=c++20", "-flto", "-fipa-pta", "-isystem", "inc",
                "-Wp,-DA,-UB", "-Xassembler", "-al", "-march=native", "-mllvm", "-x", "-o", "b.o"]},
 {"directory": "out", "file": "c.s", "arguments": ["as", "c.s"]}]
END
cat >seed-precompiled <<'END'
[{"directory": ".", "file": "d.cc",
  "command": "clang++ -Xclang -include-pch -Xclang all.h.pch -Xclang -include -Xclang all.h d.cc"}]
END
cat >seed-language <<'END'
[{"directory": "/", "file": "e", "command": "clang -x c --target=riscv64-linux-gnu -gdwarf-4 e"}]
END
echo '[{"directory": "/", "file": "/", "command": "cc -x c"}]' >seed-root
printf '[{"directory": ".", "file": "f.c", "command": "cc -include-pch %0300d.pch"}]' 0 >seed-long
