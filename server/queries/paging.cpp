#include "server/queries/paging.h"

namespace dwarfcov {

llvm::Expected<PageCursor> PageCursor::from(const v1::Page &page) {
  PageCursor cursor{.size = page.size() == 0 ? 100 : std::min<int64_t>(page.size(), 10'000)};
  auto [anchor, offset] = llvm::StringRef(page.token()).split('.');
  if (!page.token().empty() &&
      (anchor.getAsInteger(10, cursor.anchor) || offset.getAsInteger(10, cursor.offset) ||
       cursor.anchor < 0 || cursor.offset < 0 || cursor.offset > INT32_MAX))
    return llvm::createStringError("the page token is not one that this server gave out");
  return cursor;
}

} // namespace dwarfcov
