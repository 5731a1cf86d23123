// What to check, as the options of `dwarfcov verify` give it.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

namespace dwarfcov::verify {

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> variants;
  std::string target;
  std::string toolchain = "clang-22";
  /// They follow -O2 -g.
  std::vector<std::string> flags;
  std::string format = "text";
  uint64_t max_listed = 20;
  std::string keep;
  std::string readings;

  /// For these three, 0 is "not given".
  uint64_t seed = 0;
  uint64_t programs = 0;
  uint64_t jobs = 0;
  std::string runner = "emulator";

  std::vector<std::string> arguments;
  /// The file that the program reads as its standard input, or "-" for ours.
  std::string input;
  uint64_t timeout_seconds = 10;
  uint64_t max_instructions = 5'000'000;

  /// Tells that the user pressed Ctrl-C.
  std::stop_token interrupt;
};

} // namespace dwarfcov::verify
