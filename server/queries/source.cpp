#include "server/queries/source.h"

#include "server/store/selection.h"
#include "server/store/units.h"
#include "support/limits.h"
#include "support/text.h"

namespace dwarfcov {
namespace {

constexpr size_t max_response_bytes = size_t{3} << 20;
/// Lines are cut so that any one fits in a response, even if each byte becomes a longer character.
constexpr size_t max_line_bytes = size_t{64} << 10;

/// Compilers end a line at LF, CRLF or CR, and our numbers must be theirs.
llvm::StringRef take_line(llvm::StringRef &text) {
  llvm::StringRef line = text.take_until([](char c) { return c == '\n' || c == '\r'; });
  text = text.drop_front(line.size());
  text.consume_front("\r");
  text.consume_front("\n");
  return line;
}

} // namespace

llvm::Expected<v1::GetSourceResponse> get_source(Transaction &tx,
                                                 const v1::GetSourceRequest &request) {
  if (llvm::Error error =
          limits::check(request.path().size(), limits::path_bytes, "bytes in the path"))
    return error;
  llvm::Expected<v1::Run> run = select_run(tx, request.run());
  if (!run)
    return run.takeError();
  if (run->sources_expired())
    return fail(ErrorKind::not_found,
                "the sources of run " + llvm::Twine(run->id()) + " have expired");
  std::optional<std::string> digest = find_source(tx, run->id(), request.path());
  if (!digest)
    return fail(ErrorKind::not_found,
                "run " + llvm::Twine(run->id()) + " has no text of '" + request.path() +
                    "'; only measure keeps any, and only of the project's files");
  llvm::Expected<std::string> content = load_blob(tx, *digest);
  if (!content)
    return content.takeError();

  llvm::StringRef text = without_byte_order_mark(*content);
  v1::GetSourceResponse response;
  size_t wanted = request.line_count() != 0 ? request.line_count() : text.size();
  size_t bytes = 0;
  while (!text.empty()) {
    llvm::StringRef line = take_line(text).take_front(max_line_bytes);
    response.set_total_lines(response.total_lines() + 1);
    if (response.total_lines() < request.first_line() || wanted == 0 || bytes > max_response_bytes)
      continue;
    response.add_lines(as_text(line));
    bytes += response.lines().rbegin()->size() + 4; // With its tag and length.
    --wanted;
  }
  return response;
}

} // namespace dwarfcov
