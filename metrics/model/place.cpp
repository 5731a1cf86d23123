#include "metrics/model/place.h"

#include "metrics/abi/abi.h"

namespace dwarfcov {

std::string Place::describe(const Abi &abi) const {
  std::string reg;
  if (uint32_t field = packed >> 4 & 0x7ff)
    reg = field - 1 == frame_base ? "frame" : abi.register_name(field - 1);
  std::optional<int64_t> number;
  if (int64_t field = packed >> 15)
    number = field % 2 ? field / 2 : -field / 2;

  switch (kind()) {
  case LocationKind::none:
    return "";
  case LocationKind::in_register:
    return reg.empty() ? "registers" : reg;
  case LocationKind::memory:
    if (reg.empty() || !number)
      return reg.empty() ? "memory" : "memory through " + reg;
    return "[" + reg + (*number > 0 ? "+" : "") + (*number ? std::to_string(*number) : "") + "]";
  case LocationKind::computed:
    return reg.empty() ? "computed" : "computed from " + reg;
  case LocationKind::constant:
    return number ? "constant " + std::to_string(*number) : "constant";
  case LocationKind::entry_value:
    return reg.empty() ? "entry value" : "entry value of " + reg;
  case LocationKind::unresolved_entry_value:
    return reg.empty() ? "unresolved entry value" : "unresolved entry value of " + reg;
  case LocationKind::partial:
    return (packed >> 4 & 0x7ff) == rejected + 1 ? "rejected by gdb" : "partial";
  }
  return "";
}

} // namespace dwarfcov
