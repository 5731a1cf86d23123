// Finishes one compile several times over, by forking the compiler.
//
// Most variants differ only in what the assembly printer is given, so each child inherits the rest.
// `best` also works in the optimizer, and forks before that.
//
//   front end, optimizer, code generator, trackers --+-- child:  print `off`   -> DIR/off.o
//                                                    `-- parent: print `stock` -> the -o file
//
// A child shares its open files with the parent. It therefore swaps each for a file in memory,
// and leaves before the compiler can rename or delete anything.
#pragma once

#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace dwarfcov {

class ForkedCompiler {
public:
  /// Returns at once in the child. In the parent it returns nothing, once the child has ended.
  static llvm::Expected<std::optional<ForkedCompiler>> fork_and_wait(std::string object_path);

  /// Call this when the compiler has written its object.
  [[noreturn]] void save_object_and_exit() const;

private:
  explicit ForkedCompiler(std::string object_path);

  std::string object_path;
  std::vector<int> outputs;
};

} // namespace dwarfcov
