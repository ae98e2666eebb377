#include "core/identity/usual_fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

/// "json.meta.sent_at" and "sentAt" both give "sentat".
std::string last_word(std::string_view name) {
  std::string word = lower(name.substr(name.rfind('.') + 1));
  std::erase_if(word, [](char c) { return c == '_' || c == '-' || c == '[' || c == ']'; });
  return word;
}

}  // namespace

bool is_key_name(std::string_view name) {
  constexpr std::array<std::string_view, 7> endings{
      "idempotencykey",         "idempotencekey", "idempotencytoken",  "paypalrequestid",
      "repeatabilityrequestid", "clienttoken",    "clientrequesttoken"};
  // Every header of every request comes here, and most are too short to be one.
  if (name.size() < std::string_view("clienttoken").size()) return false;
  const std::string word = last_word(name);
  return std::ranges::any_of(endings, [&](std::string_view ending) { return word.ends_with(ending); });
}

bool is_stamp_name(std::string_view name) {
  constexpr std::array<std::string_view, 19> stamps{
      "ts",           "timestamp", "now",        "sentat",         "nonce",          "attempt",
      "attempts",     "retry",     "retries",    "retrycount",     "requestid",      "signature",
      "sig",          "hmac",      "oauthnonce", "oauthtimestamp", "oauthsignature", "xamzdate",
      "xamzsignature"};
  return std::ranges::count(stamps, last_word(name)) > 0;
}

bool is_current_time(std::string_view value, std::chrono::system_clock::time_point now) {
  constexpr std::size_t shortest = 10;
  constexpr std::size_t longest = 40;
  if (value.size() < shortest || value.size() > longest || (value[0] != '1' && value[0] != '2')) return false;
  const double today = std::chrono::duration<double>(now.time_since_epoch()).count();
  const auto is_near = [&](double seconds) { return std::abs(seconds - today) < 2 * 86400; };
  double count = 0;
  if (std::from_chars(value.begin(), value.end(), count).ptr == value.end())
    return is_near(count) || is_near(count / 1e3) || is_near(count / 1e6) || is_near(count / 1e9);
  std::tm parts{};
  const std::string text(value);
  return (strptime(text.c_str(), "%Y-%m-%dT%H:%M", &parts) ||
          strptime(text.c_str(), "%Y-%m-%d %H:%M", &parts)) &&
         is_near(static_cast<double>(timegm(&parts)));
}

bool is_condition_header(std::string_view name) {
  constexpr std::array<std::string_view, 9> names{"Mcp-Session-Id", "Accept",   "Content-Encoding",
                                                  "Content-Type",   "Expect",   "If-Match",
                                                  "If-None-Match",  "If-Range", "If-Unmodified-Since"};
  return std::ranges::any_of(names, [&](std::string_view known) { return iequals(known, name); });
}

}  // namespace brownout
