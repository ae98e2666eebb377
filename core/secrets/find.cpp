#include "core/secrets/find.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/strings.hpp"
#include "core/secrets/names.hpp"

namespace brownout {
namespace {

using MaybeSecret = std::optional<FoundSecret>;

/// Bounded, so that a text of nothing but names is still read in linear time.
std::string_view up_to(std::string_view text, std::string_view stops) {
  constexpr std::size_t longest = 8192;
  text = text.substr(0, longest);
  return text.substr(0, text.find_first_of(stops));
}

std::string_view after_any(std::string_view text, std::string_view skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

bool begins_with_quote(std::string_view text) {
  const auto rest = after_any(text.substr(0, 8), "\\");
  return rest.starts_with('"') || rest.starts_with('\'');
}

/// Whether a value ends at the quote with which `text` begins, or has that quote inside it.
bool ends_value(std::string_view text) {
  const auto next = text.substr(0, 16).find_first_not_of("\\\"'");
  if (next == std::string_view::npos) return true;
  const bool is_line_break = text[next - 1] == '\\' && (text[next] == 'n' || text[next] == 'r');
  return is_line_break || std::string_view(" \t\r\n,;:)]}>/&|.").find(text[next]) != std::string_view::npos;
}

/// The same for a password, which goes on past a quote within it.
std::string_view up_to_outer(std::string_view text, std::string_view stops) {
  text = up_to(text, "");
  auto end = text.find_first_of(stops);
  while (end != std::string_view::npos && begins_with_quote(text.substr(end)) &&
         !ends_value(text.substr(end)))
    end = text.find_first_of(stops, end + 1);
  return text.substr(0, end);
}

std::string_view word_at(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_name_character) - text.begin());
}

/// `text` begins with the quote, which has a backslash in JSON that is itself within a string.
std::string_view quoted_value(std::string_view text) {
  const auto quote = text.substr(0, text.find_first_not_of('\\') + 1);
  const auto line = up_to(text.substr(quote.size()), "\r\n");
  const auto is_inside = [&](std::size_t at) {
    const bool is_escaped = at > 0 && line[at - 1] == '\\' && !line.substr(0, at).ends_with("\\\\");
    return is_escaped || !ends_value(line.substr(at));
  };
  auto end = line.find(quote);
  while (end != std::string_view::npos && is_inside(end)) end = line.find(quote, end + 1);
  return line.substr(0, end);
}

/// The value that `rest` assigns to the name before it.
std::string_view assigned_value(std::string_view name, std::string_view rest) {
  const bool name_is_quoted = begins_with_quote(rest);
  if (name_is_quoted) rest = after_any(rest, "\\").substr(1);
  const bool spaced = rest.starts_with(' ');
  rest = after_any(rest, " ");
  if (!rest.starts_with('=') && !rest.starts_with(':')) return {};
  const bool colon = rest.front() == ':';
  rest.remove_prefix(rest.starts_with("=>") ? 2 : 1);
  // A query's values are lists to Python, and its headers to Go.
  const auto value = after_any(rest, colon || spaced ? " [" : "");
  if (begins_with_quote(value)) return quoted_value(value);
  // A number in JSON counts only as a password. Otherwise it is an object or null.
  if (name_is_quoted)
    return lower(name).find("pass") == std::string::npos
               ? ""
               : value.substr(0, value.find_first_not_of("0123456789"));
  const auto plain_name = lower(name);
  if (colon && (plain_name.ends_with("authorization") || plain_name.ends_with("cookie")))
    return up_to_outer(after_any(rest, " "), "\"'\\\r\n");
  const auto word = up_to_outer(after_any(rest, colon || spaced ? " " : ""), "\"'\\\r\n\t &,;}<");
  // "Unexpected token: ]" and "invalid password: try again" are prose.
  const bool may_be_prose = spaced || (colon && name.find_first_of("-_") == std::string_view::npos);
  const auto after = rest.substr(word.end() - rest.begin());
  const bool is_line_of_yaml =
      !spaced && plain_name.find("pass") != std::string::npos && (after.empty() || after.starts_with('\n'));
  return may_be_prose && !is_line_of_yaml && !looks_generated(word) ? std::string_view() : word;
}

/// `rest` follows the name of an XML element.
std::string_view element_text(std::string_view rest) {
  const auto attributes = up_to(rest, "<>\n");
  if (!rest.substr(attributes.size()).starts_with('>') || attributes.ends_with('/')) return {};
  constexpr std::string_view cdata = "<![CDATA[";
  const auto text = after_any(rest.substr(attributes.size() + 1), " \t\r\n");
  return trimmed(text.starts_with(cdata) ? up_to(text.substr(cdata.size()), "]") : up_to(text, "<\r\n"));
}

/// Not a plain word, which would take one out of "pass --token to log in".
std::string_view option_value(std::string_view rest) {
  const auto word = begins_with_quote(rest) ? quoted_value(rest) : up_to_outer(rest, " \t\r\n;\"'");
  return word.starts_with('-') || !has_digit(word) ? "" : word;
}

/// What stands for a secret is none.
bool is_placeholder(std::string_view value) {
  return value.empty() || value.starts_with('$') || value.starts_with("{{") ||
         value.starts_with("[redacted]");
}

/// Whether any of these fields of an object, or attributes of a tag, says that `value` is a secret.
bool any_labels(std::string_view fields, std::string_view value) {
  while (!fields.empty()) {
    const auto name = word_at(fields);
    fields.remove_prefix(std::max<std::size_t>(name.size(), 1));
    if (name.empty()) continue;
    const bool is_true = after_any(fields, "\\\"': =").substr(0, 4) == "true";
    if (labels_secret(name, is_true ? "true" : assigned_value(name, fields), value)) return true;
  }
  return false;
}

/// As in {"Type": "SecureString", "Value": "..."} and <meta name="csrf-token" content="...">.
MaybeSecret labelled_value(std::string_view earlier, std::string_view name, std::string_view rest) {
  constexpr std::size_t reach = 600;
  if (!holds_labelled_value(name)) return {};
  const auto value = assigned_value(name, rest);
  earlier.remove_prefix(earlier.size() - std::min(earlier.size(), reach));
  const auto open = earlier.find_last_of("{}<>");
  if (is_placeholder(value) || open == std::string_view::npos ||
      (earlier[open] != '{' && earlier[open] != '<'))
    return {};
  const auto later = up_to(rest.substr(value.end() - rest.begin(), reach), "{}<>");
  if (!any_labels(earlier.substr(open), value) && !any_labels(later, value)) return {};
  return FoundSecret{value, is_one_word(value)};
}

/// The clients of MySQL take the password right after -p. `text` begins with that.
MaybeSecret attached_password(std::string_view earlier, std::string_view text) {
  constexpr std::size_t reach = 300;
  earlier.remove_prefix(earlier.size() - std::min(earlier.size(), reach));
  const auto command = earlier.substr(earlier.find_last_of("\n;|&") + 1);
  if (command.find("mysql") == std::string_view::npos && command.find("mariadb") == std::string_view::npos)
    return {};
  const auto rest = text.substr(2);
  const auto value =
      begins_with_quote(rest) && !ends_value(rest) ? quoted_value(rest) : up_to_outer(rest, " \t\r\n\"'");
  // Docker's -p takes ports.
  if (is_placeholder(value) || (value.find(':') != std::string_view::npos &&
                                value.find_first_not_of("0123456789.:") == std::string_view::npos))
    return {};
  return FoundSecret{value, is_one_word(value)};
}

MaybeSecret named_value(char before, std::string_view name, std::string_view rest) {
  if (rest.empty() || std::string_view(" =:\"'\\>").find(rest.front()) == std::string_view::npos) return {};
  auto value = before == '<' || before == ':' ? element_text(rest) : "";
  if (value.empty()) value = assigned_value(name, rest);
  if (value.empty() && name.starts_with("--") && rest.starts_with(' ') &&
      secrecy_of(name) == Secrecy::certain)
    value = option_value(rest.substr(1));
  if (is_placeholder(value) || (name == "PWD" && value.starts_with('/')) || !is_credential(name, value))
    return {};
  return FoundSecret{value, is_one_word(value)};
}

/// `rest` follows the "://".
MaybeSecret url_password(std::string_view scheme, std::string_view rest) {
  const auto authority = up_to_outer(rest, "/?#\"<> \t\r\n");
  const auto at = authority.rfind('@');
  if (at == std::string_view::npos) return {};
  const auto user_info = authority.substr(0, at);
  const auto colon = user_info.find(':');
  const auto user = user_info.substr(0, colon);
  // A token often takes the user's place.
  const auto password = colon == std::string_view::npos ? "" : user_info.substr(colon + 1);
  if (password.empty() || password == "x-oauth-basic")
    return looks_generated(user) ? MaybeSecret(FoundSecret{user}) : std::nullopt;
  if (password.starts_with('$') || password == "[redacted]") return {};
  return FoundSecret{password, password == user || scheme.starts_with(password)};
}

std::string_view token_at(std::string_view text) {
  const auto is_part = [](char c) {
    return is_name_character(c) || c == '.' || c == '+' || c == '/' || c == '=';
  };
  text = up_to(text, "");
  text = text.substr(0, std::ranges::find_if_not(text, is_part) - text.begin());
  return text.substr(0, text.find_last_not_of('.') + 1);
}

MaybeSecret well_known_token(std::string_view word, std::string_view text) {
  static constexpr auto prefixes = std::to_array<std::string_view>(
      {"sk-",   "sk_live_", "sk_test_", "rk_live_",    "rk_test_", "whsec_", "ghp_",
       "gho_",  "ghs_",     "ghu_",     "github_pat_", "glpat-",   "xoxb-",  "xoxp-",
       "xapp-", "AKIA",     "ASIA",     "AIza",        "npm_",     "hf_"});
  constexpr std::size_t shortest = 16;
  if (word.size() < shortest) return {};
  if (std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); }))
    return looks_generated(word) ? MaybeSecret(FoundSecret{word}) : std::nullopt;
  // A JWT. A cursor may begin like one, but has no dots.
  if (!word.starts_with("eyJ") || !text.substr(word.size()).starts_with(".eyJ")) return {};
  return FoundSecret{up_to(token_at(text), "/")};
}

/// Telegram's bots, and the webhooks of Slack and Discord, have their credential in the path.
MaybeSecret token_in_path(std::string_view word, std::string_view rest) {
  const auto token = [](std::string_view text) {
    text = word_at(text);
    return text.size() >= 20 ? MaybeSecret(FoundSecret{text}) : std::nullopt;
  };
  if (word.starts_with("bot") && is_digits(word.substr(3))) {
    if (rest.starts_with(':')) return token(up_to(rest.substr(1), "/"));
    return iequals(rest.substr(0, 3), "%3A") ? token(up_to(rest.substr(3), "/")) : std::nullopt;
  }
  if ((word != "services" && word != "webhooks") || !rest.starts_with('/')) return {};
  const auto segments = split(up_to(rest.substr(0, 300), "?\"' \r\n"), '/');
  const auto is_slack_id = [](std::string_view id, char kind) {
    return id.size() > 3 && id.starts_with(kind) && upper(id) == id;
  };
  if (segments.size() >= 3 && is_slack_id(segments[0], 'T') && is_slack_id(segments[1], 'B'))
    return token(segments[2]);
  return word == "webhooks" && segments.size() >= 2 && is_digits(segments[0]) && looks_generated(segments[1])
             ? token(segments[1])
             : std::nullopt;
}

/// OAuth sends its one-time code in a query. A product's code is shorter.
MaybeSecret authorization_code(std::string_view rest) {
  const auto code = up_to(rest, "&#\"'\\<> \t\r\n");
  return code.size() >= 16 && looks_generated(code) ? MaybeSecret(FoundSecret{code}) : std::nullopt;
}

/// `rest` follows the words PRIVATE KEY and their dashes.
MaybeSecret private_key(std::string_view rest) {
  const auto body = up_to(after_any(rest, "\r\n"), "-\"'");
  return looks_generated(body.substr(0, 80)) ? MaybeSecret(FoundSecret{trimmed(body)}) : std::nullopt;
}

/// The secret that `word`, with which `text` begins, is or announces.
MaybeSecret secret_from(std::string_view earlier, std::string_view word, std::string_view text) {
  const char before = earlier.empty() ? '\0' : earlier.back();
  const auto rest = text.substr(word.size());
  if (rest.starts_with("://")) return url_password(word, rest.substr(3));
  if (word.starts_with("KEY-----")) return private_key(text.substr(8));
  if ((word == "Bearer" || word == "Basic") && rest.starts_with(' ')) {
    const auto token = token_at(rest.substr(1));
    return looks_generated(token) ? MaybeSecret(FoundSecret{token}) : std::nullopt;
  }
  if (word == "code" && rest.starts_with('=') && (before == '?' || before == '&' || before == 0))
    return authorization_code(rest.substr(1));
  auto token = before == '/' ? token_in_path(word, rest) : std::nullopt;
  if (!token && word.starts_with("-p")) token = attached_password(earlier, text);
  if (!token) token = well_known_token(word, text);
  if (!token) token = labelled_value(earlier, word, rest);
  return token ? token : named_value(before, word, rest);
}

}  // namespace

std::vector<FoundSecret> find_secrets(std::string_view text) {
  std::vector<FoundSecret> found;
  const std::string_view whole = text;
  while (!text.empty()) {
    const auto word = word_at(text);
    const auto secret =
        word.empty() ? std::nullopt : secret_from(whole.substr(0, whole.size() - text.size()), word, text);
    const bool is_there = secret && !secret->value.empty();
    if (is_there) found.push_back(*secret);
    text.remove_prefix(is_there ? secret->value.end() - text.begin() : std::max<std::size_t>(word.size(), 1));
  }
  return found;
}

}  // namespace brownout
