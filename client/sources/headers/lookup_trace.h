// The letters with which dwarfcov-trace marks each path that it reports.
#pragma once

namespace dwarfcov {

/// The path was opened with O_NOCTTY. gcc does that for sources and headers, and for nothing else.
constexpr char gcc_header_lookup = 'h';
constexpr char other_lookup = 'o';

} // namespace dwarfcov
