// Reads a listing, which the service sends a page at a time.
#pragma once

#include "client/connection/connection.h"

namespace dwarfcov {

/// Calls `visit` with the first `limit` rows, and returns how many there are in all.
template <typename Request, typename Response, typename Row, typename Visit>
llvm::Expected<uint64_t>
fetch(Connection &connection, Connection::Method<Connection::Stub, Request, Response> method,
      const google::protobuf::RepeatedPtrField<Row> &(Response::*page)() const, Request request,
      uint64_t limit, Visit visit) {
  while (true) {
    request.mutable_page()->set_size(std::min<uint64_t>(limit, 10'000));
    llvm::Expected<Response> response = connection.call(method, request);
    if (!response)
      return response.takeError();
    llvm::for_each((*response.*page)(), visit);
    limit -= std::min<uint64_t>(limit, (*response.*page)().size());
    if (response->next_page_token().empty() || limit == 0)
      return response->total();
    request.mutable_page()->set_token(response->next_page_token());
  }
}

} // namespace dwarfcov
