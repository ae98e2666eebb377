#pragma once

#include <string>

#include "harness/checks/tally.hpp"

namespace brownout {

/// The parts of the advice that this user can follow, as sentences.
std::string advice_text(const Advice& advice, std::string_view check, Author author);

}  // namespace brownout
