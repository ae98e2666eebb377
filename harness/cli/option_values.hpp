#pragma once

#include <charconv>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "harness/cli/arguments.hpp"

// Reads the values of options. Each throws std::invalid_argument with what to write instead.
namespace brownout {

template <class Number>
Number whole_number(std::string_view text, Number least, Number most) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size() && number >= least && number <= most)
    return number;
  throw std::invalid_argument(fmt::format("write a whole number from {} to {}", least, most));
}

std::size_t index_among(std::span<const std::string_view> names, std::string_view name);
std::string one_of(std::initializer_list<std::string_view> names, std::string_view name);
Threshold parse_threshold(std::string_view text);
Shard parse_shard(std::string_view text);
std::string ip_address(const std::string& text);
std::pair<std::string, Origin> parse_stand_in(const std::string& text);

}  // namespace brownout
