#include "server/broker/address.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace dwarfcov {
namespace {

std::string percent_decoded(llvm::StringRef text) {
  std::string decoded;
  for (; !text.empty(); text = text.drop_front()) {
    std::string byte;
    if (text[0] == '%' && text.size() >= 3 && llvm::tryGetFromHex(text.substr(1, 2), byte))
      text = text.drop_front(2);
    decoded += byte.empty() ? text[0] : byte[0];
  }
  return decoded;
}

/// A password may hold a comma. So one ends a URL only after the last '@', or before a scheme.
std::vector<std::string> split_urls(llvm::StringRef urls) {
  std::vector<std::string> parts;
  size_t position = 0;
  for (llvm::StringRef piece : llvm::split(urls, ',')) {
    llvm::StringRef rest = urls.substr(position);
    position += piece.size() + 1;
    if (parts.empty() || piece.contains("://") || !rest.split("://").first.contains('@'))
      parts.push_back(piece.trim().str());
    else
      parts.back() += "," + piece.str();
  }
  return parts;
}

} // namespace

std::string shown_broker_urls(llvm::StringRef urls) {
  std::vector<std::string> parts = split_urls(urls);
  for (std::string &url : parts)
    url = llvm::Regex("^([A-Za-z]+://)?.*@").sub("\\1", url);
  return llvm::join(parts, ",");
}

llvm::Expected<std::vector<BrokerAddress>> parse_broker_urls(llvm::StringRef urls) {
  llvm::Regex pattern(
      R"(^((nats|tls)://)?((.*)@)?(\[[0-9a-f:.]+\]|[^]/ :@[]+)(:([1-9][0-9]{0,4}))?/?$)",
      llvm::Regex::IgnoreCase);
  std::vector<BrokerAddress> addresses;
  for (const std::string &url : split_urls(urls)) {
    llvm::SmallVector<llvm::StringRef> groups;
    if (!pattern.match(url, &groups) || (groups[1].empty() && llvm::StringRef(url).contains("://")))
      return llvm::createStringError("--nats takes nats://HOST:PORT or tls://HOST:PORT, not '" +
                                     shown_broker_urls(urls) + "'");
    auto [user, password] = groups[4].split(':');
    addresses.push_back({.uses_tls = groups[2].equals_insensitive("tls"),
                         .user = percent_decoded(user),
                         .password = groups[4].contains(':')
                                         ? std::optional(percent_decoded(password))
                                         : std::nullopt,
                         .host = groups[5].str(),
                         .port = groups[7].empty() ? "4222" : groups[7].str()});
  }
  return addresses;
}

} // namespace dwarfcov
