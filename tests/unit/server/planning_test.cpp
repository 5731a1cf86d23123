// From what a user types to the commands that compile it.

#include "client/sources/headers/header_scan.h"
#include "server/compile/layout.h"
#include "server/compile/source_tree.h"
#include "support/files.h"
#include "toolchain/flags.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"

#include <gmock/gmock.h>
#include <random>

namespace dwarfcov {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The flags that are left of `line` in /p/build, or the error.
std::string reduce(llvm::StringRef line) {
  std::vector<std::string> words;
  for (llvm::StringRef word : llvm::split(line, ' '))
    words.push_back(word.str());
  llvm::Expected<Flags> flags = parse_flags(words, "/p/build");
  if (!flags)
    return llvm::toString(flags.takeError());
  if (llvm::Error error = require_debug_info(*flags))
    return llvm::toString(std::move(error));
  words.clear();
  for (const Flag &flag : flags->flags)
    llvm::append_range(words, flag.words());
  return llvm::join(words, " ");
}

TEST(Flags, OutputsWarningsAndLinkingAreLeftOut) {
  EXPECT_EQ(reduce("-O3 -g -Wall -Werror -MD -MF a.d -Wp,-MD,a.d -o a.o -c -lm -Wl,-z,now -fPIC"),
            "-O3 -g -fPIC");
}

TEST(Flags, PathsBecomeAbsolute) {
  EXPECT_EQ(reduce("-O1 -g -I ../inc -isystem./sys -fprofile-use=a.prof"),
            "-O1 -g -I/p/inc -isystem /p/build/sys -fprofile-use=/p/build/a.prof");
}

TEST(Flags, WrappedFlagsAreCheckedLikeAnyOther) {
  EXPECT_EQ(reduce("-O1 -g -Wp,-DA=1,-UB"), "-O1 -g -DA=1 -UB");
  for (const char *line :
       {"-Xclang -load", "-Xpreprocessor -fplugin=x", "-Wp,-fplugin=x", "-Wp,@more", "-Wa,@more",
        "-mllvm -load=x", "-mllvm=-load=x", "-mllvm -dwarfcov-variant=off", "-fsome-list=/a/b",
        "--config=x", "-D @more"})
    EXPECT_THAT(reduce(line), HasSubstr("is not allowed")) << line;
}

TEST(Flags, TheLastDebugLevelCounts) {
  EXPECT_EQ(reduce("-DA"), "-O2 -g -DA");
  EXPECT_EQ(reduce("-Os -g0 -g"), "-Os -g0 -g");
  for (const char *line : {"-g -g0", "-ggdb1", "-gmlt", "-g0 -gcolumn-info"})
    EXPECT_THAT(reduce(line), HasSubstr("leaves no variables")) << line;
}

TEST(Flags, OnlyClangAndGccCountAsCompilerNames) {
  for (const char *name : {"cc", "gcc-12", "clang++-22", "aarch64-linux-gnu-g++"})
    EXPECT_TRUE(is_compiler_name(name)) << name;
  for (const char *name : {"sh", "./gcc", "clang-format", "gcc-ar", "llc"})
    EXPECT_FALSE(is_compiler_name(name)) << name;
}

TEST(Flags, DotDotsCanBeKeptForTheDiskToResolve) {
  EXPECT_EQ(llvm::cantFail(parse_flags({"-Ilink/.."}, "/p", DotDots::keep)).flags[0].value,
            "/p/link/..");
}

TEST(Flags, AValueMustFollow) { EXPECT_EQ(reduce("-O2 -I"), "the flag '-I' lacks its value"); }

TEST(Variants, CommasInFlagsDoNotStartAVariant) {
  EXPECT_THAT(split_variant_list({"off, a=-fsanitize=null,bounds,backup", "b=-Wa,-x,c=-O1"}),
              ElementsAre("off", "a=-fsanitize=null,bounds", "backup", "b=-Wa,-x", "c=-O1"));
}

TEST(Variants, StockAlwaysRunsAndTheLadderKeepsItsOrder) {
  std::vector<std::string> names;
  for (const Variant &variant : llvm::cantFail(parse_variants({"s=-Os,BACKUP,off,off"}, true)))
    names.push_back(variant.name);
  EXPECT_THAT(names, ElementsAre("off", "backup", "stock", "s"));
}

TEST(Layout, PlacesFilesByTheirRoot) {
  Layout layout{"/home/p", "/tmp/b"};
  EXPECT_EQ(layout.place("/home/p/a.c"), "/src/a.c");
  EXPECT_EQ(layout.place("/tmp/b/gen.h"), "/build/gen.h");
  EXPECT_EQ(layout.place("/home/p2/a.c"), "/host/home/p2/a.c");
  EXPECT_EQ(layout.name("/home/p/lib/a.c"), "lib/a.c");
  EXPECT_EQ(layout.name("/usr/include/stdio.h"), "/usr/include/stdio.h");
}

TEST(Layout, NoSubmittedFileAppearsWhereCodeIsLoadedFrom) {
  std::vector<std::string> toolchain = {"/opt/llvm/bin/clang", "/lib/libc.so.6"};
  for (const char *path : {"/etc/ld.so.preload", "/usr/lib/libz.so", "/opt/llvm/bin/clang.cfg",
                           "/dwarfcov/task", "/out/stock.o"})
    EXPECT_EQ(alias_for(path, toolchain), "") << path;
  EXPECT_EQ(alias_for("/home/p/a.h", toolchain), "/home");
  EXPECT_EQ(alias_for("/opt/sdk/a.h", toolchain), "/opt/sdk");
  EXPECT_EQ(alias_for("/usr/include/a.h", toolchain), "/usr/include");
}

TEST(SourceTree, AnAcceptedRelativePathStaysBelowTheRoot) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string path(1, "a."[random() % 2]);
    for (int length = random() % 10; length > 0; --length)
      path += "a./"[random() % 3];
    if (auto checked = llvm::expectedToOptional(checked_path(path, {.source_root = "/p"}))) {
      EXPECT_TRUE(is_within(*checked, "/p")) << path;
      ++accepted;
    }
  }
  EXPECT_GT(accepted, 1000);
}

TEST(MakeRule, UndoesMakesEscapes) {
  EXPECT_THAT(parse_make_rule("unit: a.c my\\ file.h \\\n  \\#1.h $$x.h\n"),
              ElementsAre("a.c", "my file.h", "#1.h", "$x.h"));
}

} // namespace
} // namespace dwarfcov
