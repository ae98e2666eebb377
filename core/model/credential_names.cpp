#include "core/model/credential_names.hpp"

#include <algorithm>
#include <array>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

bool has_key_as_last_word(std::string_view name) {
  const auto end = name.substr(name.size() - std::min<std::size_t>(name.size(), 4));
  return name.ends_with("Key") || iequals(end, "-key") || iequals(end, "_key");
}

}  // namespace

bool is_credential_name(std::string_view name) {
  static constexpr std::array<std::string_view, 19> endings{
      "authorization",   "cookie",     "token",   "secret",     "password",
      "passwd",          "passphrase", "apikey",  "accesskey",  "secretkey",
      "subscriptionkey", "privatekey", "authkey", "credential", "signature",
      "credentials",     "sessionid",  "auth",    "jwt"};
  static constexpr std::array<std::string_view, 5> whole_names{"key", "sig", "pwd", "appid", "session"};
  static constexpr std::array<std::string_view, 4> ordinary_endings{"idempotencykey", "pagetoken",
                                                                    "nexttoken", "continuationtoken"};
  std::array<char, 32> letters{};
  std::size_t size = 0;
  for (const char c : name.substr(name.size() - std::min(name.size(), letters.size()))) {
    if (c != '-' && c != '_' && c != ']')
      letters.at(size++) = static_cast<char>(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
  }
  const std::string_view plain(letters.data(), size);
  const auto ends_with = [&](std::string_view end) {
    return plain.ends_with(end.back()) && plain.ends_with(end);
  };
  if (std::ranges::any_of(ordinary_endings, ends_with)) return false;
  return has_key_as_last_word(name) || std::ranges::count(whole_names, plain) > 0 ||
         std::ranges::any_of(endings, ends_with);
}

}  // namespace brownout
