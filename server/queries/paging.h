// Cuts a listing into pages. A token is "ANCHOR.OFFSET": the anchor pins what the first page was
// about, such as its run, so that a new run does not shift the later ones.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <span>

namespace dwarfcov {

struct PageCursor {
  /// The anchor is 0 on the first page.
  int64_t anchor = 0;
  int64_t offset = 0;
  int64_t size = 0;

  static llvm::Expected<PageCursor> from(const v1::Page &page);

  /// Returns the page's rows, and one more to tell whether another page follows.
  template <typename Row> llvm::ArrayRef<Row> rest_of(const std::vector<Row> &rows) const {
    return llvm::ArrayRef(rows)
        .drop_front(std::min<size_t>(offset, rows.size()))
        .take_front(size + 1);
  }

  /// Copies the page that `rest` starts with, and returns the next token, if any is left.
  template <typename Row>
  std::string fill(std::span<const Row> rest, google::protobuf::RepeatedPtrField<Row> &page) const {
    constexpr size_t max_bytes = size_t{3} << 20;
    size_t bytes = 0;
    for (const Row &row : rest) {
      bytes += row.ByteSizeLong();
      if (page.size() == size || (bytes > max_bytes && !page.empty()))
        return std::to_string(anchor) + "." + std::to_string(offset + page.size());
      *page.Add() = row;
    }
    return "";
  }
};

} // namespace dwarfcov
