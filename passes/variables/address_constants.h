// Stands a number in for the address of a global, which the back end drops from any record.
//
// The DWARF writer can only put plain bytes into a location list. So a placeholder is shown only
// where it is a variable's one location, and printer/address_entries.h then swaps in the address.
#pragma once

#include "llvm/IR/GlobalValue.h"

#include <optional>
#include <vector>

namespace dwarfcov {

class AddressConstants {
public:
  struct Address {
    const llvm::GlobalValue *global;
    uint64_t offset;
  };

  uint32_t placeholder_for(Address address) {
    auto [entry, is_new] = numbers.try_emplace({address.global, address.offset}, addresses.size());
    if (is_new)
      addresses.push_back(address);
    return first + entry->second;
  }

  std::optional<Address> find(uint64_t number) const {
    return number - first < addresses.size() ? std::optional(addresses[number - first])
                                             : std::nullopt;
  }

private:
  /// Any will do that no program is likely to have as a constant.
  static constexpr uint64_t first = 0x6d1f'93a7;

  std::vector<Address> addresses;
  llvm::DenseMap<std::pair<const llvm::GlobalValue *, uint64_t>, uint32_t> numbers;
};

} // namespace dwarfcov
