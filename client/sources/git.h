// Runs git in one repository. git itself is asked, since only it reads every kind of repository.
//
// A checkout's own configuration may name programs, and git is kept from running any of them.
#pragma once

#include "llvm/Support/Error.h"

#include <stop_token>
#include <string>
#include <vector>

namespace dwarfcov {

class Git {
public:
  /// For commands that read the commits and references of the checkout at `root`. It never fetches.
  explicit Git(std::string root);
  /// For commands that also read the files of the work tree.
  static llvm::Expected<Git> with_work_tree(const std::string &root);
  /// Makes a repository in `root`, which is ours, with the hash function and the origin of
  /// `checkout`. Its commands may fetch, and use the checkout's credentials for that.
  static llvm::Expected<Git> create_beside(const Git &checkout, const std::string &root,
                                           std::stop_token stop = {});

  const std::string &root() const { return folder; }

  llvm::Expected<std::string> run(const std::vector<std::string> &words) const;
  /// The items that the command prints, each ended by `separator`.
  llvm::Expected<std::vector<std::string>> list(const std::vector<std::string> &words,
                                                char separator = '\0') const;
  /// The first line that the command prints, or nothing if it fails.
  std::string line(const std::vector<std::string> &words) const;

private:
  void set(const std::string &key, const std::string &value);

  std::string folder;
  std::vector<std::string> environment;
  size_t settings = 0;
  std::stop_token stop;
};

} // namespace dwarfcov
