// Which projects a transaction may show. find_project and load_run, through which every query
// goes, enforce it, so no request and no page token reaches past it.
#pragma once

#include "support/error.h"

namespace dwarfcov {

struct Viewer {
  bool sees_all = true;
  /// The one private project that the viewer may see, if any.
  std::string project;
  bool has_token = true;

  bool sees(std::string_view name, bool is_public) const {
    return sees_all || is_public || name == project;
  }

  /// Returns the same error whether or not `what` exists, so that no private name leaks.
  llvm::Error refuse(const llvm::Twine &what) const {
    return has_token
               ? fail(ErrorKind::denied, "the token may not read " + what + ", if there is one")
               : fail(ErrorKind::unauthenticated,
                      what + " is private or does not exist; a token is needed");
  }
};

} // namespace dwarfcov
