// A badge for a project's front page.
#pragma once

#include "dwarfcov/v1/run.pb.h"

namespace dwarfcov {

/// An SVG image of the byte coverage of `variant`. A run that is not complete shows no figure.
std::string to_badge(const v1::Run &run, const std::string &variant);

} // namespace dwarfcov
