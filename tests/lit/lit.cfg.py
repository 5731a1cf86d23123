"""Tests of the plugin, on machine IR and on C.

%track TRIPLE VARIANT runs one tracker on the test's own MIR; see track.py
%run-pass NAME FILE   runs the pass dwarfcov-NAME and the machine verifier, and prints the MIR
%clang VARIANT FLAGS  compiles with -O2 -g and the plugin
%machine-ir           has clang print the MIR with the variant's records, which -S does not show
%pass-plugin          lets the plugin see the optimizer too
%locations NAME FILE  prints the locations of the variables called NAME in an object
"""
# flake8: noqa: F821

import os
import shlex

import lit.formats

config.name = "dwarfcov"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mir", ".c", ".cpp"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = config.llvm_tools + os.pathsep + os.environ["PATH"]

plugin = shlex.quote(config.plugin)
config.substitutions += [
    ("%track ", f'/usr/bin/python3 "%S/track.py" {plugin} "%s" '),
    ("%run-pass ", f"timeout 60 llc -load {plugin} -verify-machineinstrs -o - -run-pass=dwarfcov-"),
    ("%clang ",
     f"timeout 60 clang -O2 -g -fplugin={plugin} -Xclang -mllvm -Xclang -dwarfcov-variant="),
    ("%machine-ir", "-S -mllvm -stop-after=livedebugvalues"),
    ("%plugin", plugin),
    ("%pass-plugin", f"-fpass-plugin={plugin}"),
    ("%locations ", "timeout 60 llvm-dwarfdump --name="),
]
