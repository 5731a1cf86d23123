// The named counts of an audit or a finding.
#pragma once

#include "dwarfcov/v1/audit.pb.h"

namespace dwarfcov {

using Findings = google::protobuf::RepeatedPtrField<v1::Finding>;

template <typename Message>
void add_count(Message &message, std::string_view name, uint64_t value) {
  v1::Count &count = *message.add_counts();
  count.set_name(std::string(name));
  count.set_value(value);
}

/// 0 if there is none of that name.
template <typename Message> uint64_t count_of(const Message &message, std::string_view name) {
  auto found = std::ranges::find(message.counts(), name, &v1::Count::name);
  return found == message.counts().end() ? 0 : found->value();
}

} // namespace dwarfcov
