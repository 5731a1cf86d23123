// What to check, as the options of `dwarfcov verify` give it.
#pragma once

#include "toolchain/toolchain.h"

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

namespace dwarfcov::verify {

struct Options {
  std::vector<std::string> files;
  std::string build_directory;
  /// Globs. If there are any, only the functions that match are stepped.
  std::vector<std::string> functions;
  bool blame = false;
  std::vector<std::string> variants;
  std::string target;
  std::string toolchain = default_toolchain();
  /// The compiler gets these flags after -O2 -g.
  std::vector<std::string> flags;
  std::string format = "text";
  uint64_t max_listed = 20;
  /// The folder for --keep and the file for --readings. Each is empty if it was not asked for.
  std::string keep;
  std::string readings;

  /// For `seed`, `programs` and `jobs`, 0 means that the option was not given.
  uint64_t seed = 0;
  uint64_t programs = 0;
  uint64_t jobs = 0;
  std::string runner = "emulator";

  std::vector<std::string> arguments;
  /// The file that the program reads as its standard input, or "-" for ours.
  std::string input;
  uint64_t timeout_seconds = 10;
  uint64_t max_instructions = 5'000'000;
  /// The instructions of one run that the functions share. 0 means that it was not given.
  uint64_t step_budget = 0;

  /// With a build directory: the build's flags for each of `files`, which are then absolute, and
  /// the linker's arguments from which it takes what else the program needs.
  std::map<std::string, std::vector<std::string>> build_flags;
  std::vector<std::string> rest_of_build;

  /// A stop is requested when the user presses Ctrl-C.
  std::stop_token interrupt;
};

} // namespace dwarfcov::verify
