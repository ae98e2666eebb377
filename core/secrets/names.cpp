#include "core/secrets/names.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "core/base/random.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

/// The words of a name in any spelling, in lower case.
class NameWords {
 public:
  explicit NameWords(std::string_view name) {
    name.remove_prefix(name.size() - std::min(name.size(), most_letters));
    for (std::size_t at = 0; at < name.size(); ++at) {
      const char c = name[at];
      if (!is_upper(c) && !is_lower(c)) continue;
      const char before = at == 0 ? '_' : name[at - 1];
      const bool ends_acronym = at + 1 < name.size() && is_lower(name[at + 1]);
      const bool goes_on =
          is_lower(c) ? is_lower(before) || is_upper(before) : is_upper(before) && !ends_acronym;
      if (!goes_on) starts_.at(size_++) = letters_used_;
      letters_.at(letters_used_++) = static_cast<char>(c | 0x20);
    }
    starts_.at(size_) = letters_used_;
  }

  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t at) const {
    return {letters_.data() + starts_.at(at), static_cast<std::size_t>(starts_.at(at + 1) - starts_.at(at))};
  }

 private:
  static constexpr std::size_t most_letters = 64;
  std::array<char, most_letters> letters_{};
  std::array<unsigned char, most_letters + 1> starts_{};
  unsigned char letters_used_ = 0;
  std::size_t size_ = 0;
};

/// After the word for a secret, it makes the name one of something else: `token_url`, `password_file`.
bool describes_a_secret(std::string_view word) {
  return is_among(
      word, {"url",     "uri",       "endpoint", "file",    "path",   "dir",     "name",       "type",
             "id",      "arn",       "length",   "ttl",     "expiry", "expires", "expiration", "lifetime",
             "timeout", "count",     "limit",    "size",    "rate",   "usage",   "enabled",    "required",
             "method",  "mode",      "header",   "prefix",  "host",   "port",    "user",       "username",
             "version", "algorithm", "provider", "backend", "store",  "region",  "scheme",     "format",
             "domain",  "issuer",    "audience", "scope",   "class",  "sock",    "address",    "desktop",
             "policy",  "status",    "through",  "at"});
}

/// gRPC puts `bin` after the name of a header in Base64.
bool names_a_deployment(std::string_view word) {
  return is_among(word, {"prod", "production", "live", "staging", "stage", "dev", "test", "sandbox", "old",
                         "new", "base", "value", "primary", "secondary", "v", "bin"});
}

Secrecy secrecy_of_key(std::string_view before) {
  if (is_among(before, {"api",         "access",    "secret",  "private", "auth",    "subscription", "app",
                        "application", "consumer",  "license", "licence", "signing", "encryption",   "master",
                        "account",     "functions", "admin",   "shared",  "ssh",     "deploy",       "hmac"}))
    return Secrecy::certain;
  const bool ordinary = is_among(
      before, {"idempotency", "idempotence", "idempotent",    "sort",   "partition", "primary",    "foreign",
               "cache",       "object",      "row",           "range",  "hash",      "shard",      "routing",
               "dedup",       "dedupe",      "deduplication", "group",  "public",    "lookup",     "message",
               "order",       "ordering",    "project",       "issue",  "record",    "item",       "start",
               "evaluated",   "unique",      "search",        "filter", "flag",      "translation"});
  return ordinary ? Secrecy::none : Secrecy::possible;
}

Secrecy secrecy_of_word(std::string_view before, std::string_view word) {
  if (word == "key" || (word == "keys" && before == "api")) return secrecy_of_key(before);
  if (word == "tokens") return is_among(before, {"api", "access", "auth"}) ? Secrecy::certain : Secrecy::none;
  if (word.ends_with("token")) {
    const auto qualifier = word == "token" ? before : word.substr(0, word.size() - 5);
    const bool ordinary = is_among(qualifier, {"page", "nextpage", "next", "continuation", "pagination",
                                               "sync", "idempotency", "cursor", "stop", "eos"});
    return ordinary ? Secrecy::none : Secrecy::certain;
  }
  if (word == "pass")
    return is_among(before, {"boarding", "first", "second", "day", "season"}) ? Secrecy::none
                                                                              : Secrecy::certain;
  // Some are written as one word with what they belong to, as PGPASSWORD is.
  for (const std::string_view ending :
       {"password", "passwd", "passphrase", "secret", "apikey", "accesskey", "secretkey", "privatekey",
        "authkey", "appkey", "subscriptionkey", "sessionid", "sessid"}) {
    if (word.ends_with(ending)) return Secrecy::certain;
  }
  if (is_among(word, {"pwd", "pw", "dbpass", "passwords", "verifier", "secrets", "credential", "credentials",
                      "creds", "authorization", "cookie", "jwt", "bearer", "passcode", "csrf", "xsrf",
                      "anticsrf", "antiforgery", "wpnonce"}))
    return Secrecy::certain;
  return is_among(word, {"auth", "authentication", "signature", "sig", "session", "sid", "appid", "pat",
                         "assertion", "crumb"})
             ? Secrecy::possible
             : Secrecy::none;
}

Secrecy secrecy_by_words(std::string_view name) {
  const NameWords words(name);
  // As in `key_vault`, `session_count` and `pass_holder`.
  const bool begins_loosely =
      words.size() > 0 && is_among(words[0], {"key", "session", "auth", "pass", "sig"});
  if (words.size() > 0 && words[0] == "no") return Secrecy::none;
  Secrecy secrecy = Secrecy::none;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Secrecy own = secrecy_of_word(at == 0 ? "" : words[at - 1], words[at]);
    if (own != Secrecy::none) {
      secrecy = std::max(secrecy, own);
    } else if (words[at] == "id" && at > 0 && is_among(words[at - 1], {"session", "secret"})) {
      secrecy = Secrecy::certain;
    } else if (secrecy != Secrecy::none &&
               (describes_a_secret(words[at]) || (begins_loosely && !names_a_deployment(words[at])))) {
      secrecy = Secrecy::none;
    }
  }
  return secrecy;
}

/// As the key of an object in a store is: "2024/a1b2c3d4e5.csv".
bool is_file_name(std::string_view value) {
  constexpr std::size_t longest_extension = 7;
  const auto dot = value.rfind('.');
  const auto extension = dot == std::string_view::npos ? "" : value.substr(dot + 1);
  return extension.size() >= 2 && extension.size() <= longest_extension && is_lower(extension.front()) &&
         std::ranges::all_of(extension.substr(0, extension.size() - 1), is_lower) &&
         !is_upper(extension.back());
}

}  // namespace

bool is_sid(std::string_view value) {
  constexpr std::size_t length = 34;
  return value.size() == length && is_upper(value[0]) && is_upper(value[1]) &&
         value.find_first_not_of("0123456789abcdefX", 2) == std::string_view::npos;
}

Secrecy secrecy_of(std::string_view name) {
  // The same few names come with every request, and each is asked about several times.
  constexpr std::size_t remembered = 256;
  thread_local std::array<std::pair<std::uint64_t, Secrecy>, remembered> recent{};
  const std::uint64_t key = digest(name);
  auto& entry = recent.at(key % remembered);
  if (entry.first != key) entry = {key, secrecy_by_words(name)};
  return entry.second;
}

bool is_credential(std::string_view name, std::string_view value) {
  // What `fetch` takes for `credentials`.
  if (is_among(value, {"include", "same-origin"})) return false;
  // As Django's logins name their tokens. A header of that name is something else.
  const Secrecy secrecy = is_among(name, {"access", "refresh"}) ? Secrecy::possible : secrecy_of(name);
  if (secrecy != Secrecy::possible) return secrecy == Secrecy::certain;
  return looks_generated(value) && !is_sid(value) && !(lower(name).ends_with("key") && is_file_name(value));
}

bool holds_labelled_value(std::string_view name) {
  return iequals(name, "value") || name == "content" || name == "ParameterValue";
}

bool labels_secret(std::string_view name, std::string_view label, std::string_view value) {
  const NameWords words(name);
  if (words.size() == 0 || words.size() > 2 || label.empty()) return false;
  const auto kind = words[words.size() - 1];
  if (label == "true") return is_among(kind, {"secret", "sensitive", "masked", "secured", "encrypted"});
  if (kind == "type")
    return is_among(lower(label), {"securestring", "secret", "password", "sensitive", "encrypted"});
  const auto last_part = label.substr(label.find_last_of("/:") + 1);
  return is_among(kind, {"name", "key"}) && label.find(' ') == std::string_view::npos &&
         is_credential(last_part, value);
}

bool is_one_word(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return is_upper(c) || is_lower(c); }) &&
         !looks_generated(value);
}

bool looks_generated(std::string_view value) {
  std::size_t length = 0;
  std::size_t digits = 0;
  std::size_t humps = 0;
  char before = 0;
  for (const char c : value) {
    if (!is_digit(c) && !is_upper(c) && !is_lower(c)) {
      length = digits = humps = 0;
      continue;
    }
    ++length;
    digits += is_digit(c) ? 1 : 0;
    humps += is_upper(c) && is_lower(before) ? 1 : 0;
    before = c;
    if (length >= 20 || (length >= 8 && digits < length && (digits > 0 || humps * 4 > length))) return true;
  }
  return false;
}

}  // namespace brownout
