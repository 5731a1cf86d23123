// SHA-256 in lower-case hex, which names all content.
#pragma once

#include <string>
#include <string_view>

namespace dwarfcov {

std::string digest_of(std::string_view content);

/// A digest of several strings, in which ("ab", "c") and ("a", "bc") differ.
class KeyBuilder {
public:
  KeyBuilder &add(std::string_view part);

  template <typename Strings> KeyBuilder &add_all(const Strings &parts) {
    add(std::to_string(std::size(parts)));
    for (const auto &part : parts)
      add(part);
    return *this;
  }

  std::string finish() const { return digest_of(text); }

private:
  std::string text;
};

} // namespace dwarfcov
