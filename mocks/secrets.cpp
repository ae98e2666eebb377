#include "mocks/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <openssl/evp.h>

#include "mocks/json_path.hpp"
#include "mocks/spelling.hpp"

namespace brownout {
namespace {

constexpr std::string_view hidden = "[redacted]";
// A shorter value would hide ordinary words. It is still hidden where its name stands before it.
constexpr std::size_t shortest_secret = 6;
constexpr std::size_t most_secret_bytes = 4 << 20;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '-'; }

bool has_key_as_last_word(std::string_view name) {
  const auto end = name.substr(name.size() - std::min<std::size_t>(name.size(), 4));
  return name.ends_with("Key") || same_letters(end, "-key") || same_letters(end, "_key");
}

/// The words of a command for the shell, well enough to find its options' values.
std::vector<std::string> shell_words(std::string_view script) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : script) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0 || std::string_view(" \t\n;|()").find(c) == std::string_view::npos) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  // A variable's name is no secret, and its value is learnt from the environment.
  std::ranges::replace_if(words, [](const auto& word) { return word.find('$') != std::string::npos; }, "");
  return words;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  return size < 0 ? "" : bytes.substr(0, bytes.find('\0'));
}

/// Where the value lies that follows a credential's name, as offsets into `rest`; equal if there is none.
std::pair<std::size_t, std::size_t> value_after(std::string_view name, std::string_view rest) {
  // As in TOML and in most languages.
  if (rest.starts_with(" = \"") || rest.starts_with(" = '"))
    return {4, std::min(rest.find_first_of("\"'\n", 4), rest.size())};
  const auto mark = rest.find_first_not_of("\"'\\");
  if (mark > 2 || (rest[mark] != '=' && rest[mark] != ':')) return {0, 0};
  const bool colon = rest[mark] == ':';
  const auto header = lower(name);
  const bool header_like =
      header == "authorization" || header == "cookie" || name.find('-') != std::string::npos;
  // "Unexpected token: <" is prose, and a "key" in JSON is seldom a credential.
  if (colon && (header == "key" || (mark == 0 && !header_like && name.find('_') == std::string::npos))) {
    return {0, 0};
  }
  const auto begin = std::min(rest.find_first_not_of(colon ? " \"'\\" : "\"'\\", mark + 1), rest.size());
  const bool quoted = rest[begin - 1] == '"' || rest[begin - 1] == '\'';
  // A number or an object in JSON.
  if (colon && mark > 0 && !quoted) return {0, 0};
  const bool whole_line =
      colon && mark == 0 && (header.ends_with("authorization") || header.ends_with("cookie"));
  const auto* stops = quoted || whole_line ? "\"'\\\r\n" : "\"'\\\r\n &,;}";
  return {begin, std::min(rest.find_first_of(stops, begin), rest.size())};
}

std::string hide_named_values(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto name = text.substr(0, std::ranges::find_if_not(text, is_name_character) - text.begin());
    const auto taken = std::max<std::size_t>(name.size(), 1);
    out += text.substr(0, taken);
    text.remove_prefix(taken);
    if (name.empty() || text.empty() || std::string_view(" =:\"'\\").find(text[0]) == std::string::npos)
      continue;
    const auto [begin, end] =
        names_a_credential(name) ? value_after(name, text) : std::pair<size_t, size_t>{};
    if (begin == end) continue;
    out.append(text.substr(0, begin)).append(hidden);
    text.remove_prefix(end);
  }
  return out;
}

template <class Learn>
void each_credential(const boost::json::value& value, const Learn& learn) {
  if (!value.is_object()) return;
  for (const auto& field : value.get_object()) {
    const bool secret = field.value().is_string() && field.key() != "key" && names_a_credential(field.key());
    if (secret) learn(field.value().get_string());
    each_credential(field.value(), learn);
  }
}

}  // namespace

bool names_a_credential(std::string_view name) {
  static constexpr std::array<std::string_view, 19> endings{
      "authorization",   "cookie",     "token",   "secret",     "password",
      "passwd",          "passphrase", "apikey",  "accesskey",  "secretkey",
      "subscriptionkey", "privatekey", "authkey", "credential", "signature",
      "credentials",     "sessionid",  "auth",    "jwt"};
  static constexpr std::array<std::string_view, 5> whole_names{"key", "sig", "pwd", "appid", "session"};
  static constexpr std::array<std::string_view, 4> harmless_endings{"idempotencykey", "pagetoken",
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
  if (std::ranges::any_of(harmless_endings, ends_with)) return false;
  return has_key_as_last_word(name) || std::ranges::count(whole_names, plain) > 0 ||
         std::ranges::any_of(endings, ends_with);
}

void Secrets::learn(std::string_view value) {
  if (value.size() < shortest_secret || bytes_ > most_secret_bytes) return;
  auto& alike = values_[digest(value.substr(0, shortest_secret))];
  if (!alike.contains(value) && alike.emplace(value).second) bytes_ += value.size();
}

void Secrets::learn_header(std::string_view name, std::string_view value) {
  if (same_letters(name, "Cookie")) {
    for (const auto cookie : split(value, ';')) learn(trimmed(cookie.substr(cookie.find('=') + 1)));
    return;
  }
  // What follows a scheme such as Bearer, or all of it.
  const auto credential = trimmed(value.substr(value.find(' ') + 1));
  learn(credential);
  if (!same_letters(value.substr(0, 6), "Basic ")) return;
  const auto user_and_password = from_base64(credential);
  learn(user_and_password);
  const auto parts = split(user_and_password, ':');
  if (!parts.empty()) learn(parts.back());
}

std::uint64_t Secrets::learn(const Arrival& arrival) {
  std::uint64_t sum = 0;
  const auto take = [&](std::string_view value) {
    sum += digest(value);
    learn(value);
  };
  for (const auto& [name, value] : arrival.request().head.headers) {
    if (!names_a_credential(name)) continue;
    sum += digest(value);
    learn_header(name, value);
  }
  const auto take_fields = [&](const Pairs& fields) {
    for (const auto& [name, value] : fields) {
      if (names_a_credential(name)) take(value);
    }
  };
  if (!arrival.query().empty()) take_fields(arrival.query_fields());
  if (!arrival.request().body.empty()) take_fields(arrival.form_fields());
  if (arrival.json()) each_credential(*arrival.json(), take);
  return sum;
}

void Secrets::learn_from_command(const std::vector<std::string>& words) {
  learn_from_options(words);
  for (const auto& word : words) learn_from_options(shell_words(word));
}

void Secrets::learn_from_options(const std::vector<std::string>& words) {
  std::string_view option;
  for (std::string_view word : words) {
    if (word.size() > 2 && word.starts_with("-u") && word.find("://") == std::string_view::npos)
      option = std::exchange(word, word.substr(2)).substr(0, 2);
    const auto colon = word.find(':');
    const auto header = word.substr(0, colon);
    if (colon != std::string_view::npos && std::ranges::all_of(header, is_name_character) &&
        names_a_credential(header)) {
      learn_header(header, trimmed(word.substr(colon + 1)));
    } else if ((option == "-u" || option == "--user") && colon != std::string_view::npos) {
      learn(word);
      learn(word.substr(colon + 1));
    } else if ((option == "-b" || option == "--cookie") && word.find('=') != std::string_view::npos) {
      learn_header("Cookie", word);
    } else if (option.starts_with("--") && !word.starts_with('-') &&
               (names_a_credential(option) || option.ends_with("bearer"))) {
      learn(word);
    }
    option = word;
  }
}

void Secrets::learn(const Secrets& others) {
  for (const auto& [start, alike] : others.values_) {
    for (const auto& value : alike) learn(value);
  }
}

std::size_t Secrets::secret_at(std::string_view text) const {
  const auto alike = values_.find(digest(text.substr(0, shortest_secret)));
  if (alike == values_.end()) return 0;
  // The longest secret that begins the text sorts last among those that do not sort after it.
  for (auto after = alike->second.upper_bound(text); after != alike->second.begin();) {
    const std::string& value = *--after;
    if (text.starts_with(value)) return value.size();
    text = text.substr(0, std::ranges::mismatch(text, value).in1 - text.begin());
    after = alike->second.upper_bound(text);
  }
  return 0;
}

std::string Secrets::scrub(std::string_view text) const {
  if (values_.empty()) return hide_named_values(text);
  std::string out;
  while (!text.empty()) {
    const auto length = secret_at(text);
    out += length > 0 ? hidden : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return hide_named_values(out);
}

}  // namespace brownout
