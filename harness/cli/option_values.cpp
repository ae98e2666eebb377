#include "harness/cli/option_values.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "core/base/strings.hpp"
#include "harness/scenario/toml/table.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {

std::size_t index_among(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, lower(name));
  if (found != names.end()) return found - names.begin();
  throw std::invalid_argument(suggestion(name, std::vector<std::string>(names.begin(), names.end())));
}

std::string one_of(std::initializer_list<std::string_view> names, std::string_view name) {
  return std::string(names.begin()[index_among({names.begin(), names.size()}, name)]);
}

Threshold parse_threshold(std::string_view text) {
  constexpr std::array<std::string_view, 4> names{"recovery", "rollback", "timing", "overall"};
  const auto equals = text.find('=');
  Threshold threshold{.least = whole_number(text.substr(equals + 1), 0, 100)};
  const auto index =
      equals == std::string_view::npos ? names.size() - 1 : index_among(names, text.substr(0, equals));
  if (index < dimension_names.size()) threshold.dimension = static_cast<Dimension>(index);
  return threshold;
}

Shard parse_shard(std::string_view text) {
  const auto slash = text.find('/');
  if (slash == std::string_view::npos)
    throw std::invalid_argument("write it like 2/4, for the second of four");
  const int count = whole_number(text.substr(slash + 1), 1, 100'000);
  return {whole_number(text.substr(0, slash), 1, count), count};
}

std::string ip_address(const std::string& text) {
  in6_addr ignored{};
  if (inet_pton(AF_INET, text.c_str(), &ignored) == 1 || inet_pton(AF_INET6, text.c_str(), &ignored) == 1)
    return text;
  throw std::invalid_argument("write an IP address of this machine, such as 127.0.0.1, or 0.0.0.0 for all");
}

std::pair<std::string, Origin> parse_stand_in(const std::string& text) {
  const auto equals = text.find('=');
  const auto origin = equals == std::string::npos ? std::nullopt : parse_origin(text.substr(equals + 1));
  if (!origin || text.starts_with('*'))
    throw std::invalid_argument("write a host and a URL, such as api.example.com=http://127.0.0.1:8080");
  return {parse_host_pattern(text.substr(0, equals)), *origin};
}

}  // namespace brownout
