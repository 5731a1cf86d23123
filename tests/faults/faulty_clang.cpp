// clang with the passes of faults.cpp in it. A toolchain has to be a binary, not a script.
#include <cstdio>
#include <unistd.h>
#include <vector>

int main(int argc, char **argv) {
  std::vector<const char *> words = {CLANG, "-fplugin=" FAULTS, "-fpass-plugin=" FAULTS};
  words.insert(words.end(), argv + 1, argv + argc + 1);
  execv(CLANG, const_cast<char **>(words.data()));
  std::perror(CLANG);
  return 1;
}
