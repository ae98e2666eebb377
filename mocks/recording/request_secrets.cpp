#include "mocks/recording/request_secrets.hpp"

#include <algorithm>

#include "core/base/json_path.hpp"
#include "core/identity/multipart.hpp"
#include "core/secrets/names.hpp"
#include "mocks/http/base64.hpp"
#include "mocks/http/headers.hpp"

namespace brownout {
namespace {

/// A site's other cookies hold words such as "english".
void learn_cookie(Secrets& secrets, std::string_view cookie) {
  const auto equals = cookie.find('=');
  const auto value = trimmed(cookie.substr(equals + 1));
  const bool is_number = value.size() < 10 && is_digits(value);
  if ((!is_one_word(value) && !is_number) || is_credential_name(cookie.substr(0, equals)))
    secrets.learn(value);
}

/// Gathers a request's credentials.
class CredentialFinder {
 public:
  explicit CredentialFinder(Secrets& secrets) : secrets_(secrets) {}

  /// `identifies`: it says who is calling, unlike the password of a user in a list that is imported.
  void field(std::string_view name, std::string_view value, bool identifies = true) {
    if (!is_credential(name, value)) return secrets_.learn_in(value.substr(0, most_searched));
    if (identifies) sum_ += digest(value);
    secrets_.learn(value);
  }

  void header(std::string_view name, std::string_view value) {
    if (!is_credential_name(name)) return secrets_.learn_in(value);
    sum_ += digest(value);
    learn_header(secrets_, name, value);
  }

  void json(std::string_view name, const boost::json::value& value, bool identifies) {
    if (value.is_string()) field(name, value.get_string(), identifies && name != "key");
    if (const auto* list = value.if_array()) {
      for (const auto& item : *list) json(name, item, false);
      if (list->size() == 2) labelled(list->front(), list->back());
    } else if (const auto* object = value.if_object()) {
      const bool holds_secrets = secrecy_of(name) == Secrecy::certain;
      for (const auto& [key, member] : *object) {
        json(key, member, identifies);
        if (holds_secrets && member.is_string() && looks_generated(member.get_string()))
          secrets_.learn(member.get_string());
        if (holds_labelled_value(key) && member.is_string()) labelled(*object, member.get_string());
      }
    }
  }

  /// As in {"name": "DB_PASSWORD", "value": "..."}.
  void labelled(const boost::json::object& object, std::string_view value) {
    for (const auto& [name, label] : object) {
      if (!is_one_word(value) && labels_secret(name, label == true ? "true" : text_in(label), value))
        secrets_.learn(value);
    }
  }

  /// As in ["X-Api-Key", "..."].
  void labelled(const boost::json::value& label, const boost::json::value& value) {
    const bool is_pair =
        label.is_string() && value.is_string() && std::ranges::all_of(label.get_string(), is_name_character);
    // A list of two words, such as ["password", "username"], is no pair.
    if (is_pair && !is_one_word(value.get_string())) field(label.get_string(), value.get_string(), false);
  }

  void body(const ParsedRequest& parsed) {
    if (parsed.json()) return json("", *parsed.json(), true);
    const bool is_grant = !parsed.field("form.grant_type")->empty();
    for (const auto& [name, value] : parsed.form_fields())
      field(is_grant && name == "code" ? "secret" : name, value);
    const auto type = find_header(parsed.request().head.headers, "Content-Type").value_or("");
    for (const Part& part : parts_of(parsed.body(), type)) field(part.name, part.content, false);
    secrets_.learn_in(parsed.body().substr(0, most_searched));
  }

  std::uint64_t sum() const { return sum_; }

 private:
  static constexpr std::size_t most_searched = 64 << 10;
  Secrets& secrets_;
  std::uint64_t sum_ = 0;
};

}  // namespace

void learn_header(Secrets& secrets, std::string_view name, std::string_view value) {
  if (iequals(name, "Cookie")) {
    for (const auto cookie : split(value, ';')) learn_cookie(secrets, cookie);
    return;
  }
  if (iequals(name, "Set-Cookie")) return learn_cookie(secrets, value.substr(0, value.find(';')));
  // What follows a scheme such as Bearer, or all of it.
  const auto credential = trimmed(value.substr(value.find(' ') + 1));
  secrets.learn(credential);
  if (!iequals(value.substr(0, 6), "Basic ")) return;
  const auto user_and_password = from_base64(credential).value_or("");
  secrets.learn(user_and_password);
  const auto parts = split(user_and_password, ':');
  if (!parts.empty()) secrets.learn(parts.back());
  // Some APIs take their key as the user's name.
  if (parts.size() > 1 && looks_generated(parts.front())) secrets.learn(parts.front());
  if (parts.size() > 2)
    secrets.learn(std::string_view(user_and_password).substr(user_and_password.find(':') + 1));
}

void learn_reply(Secrets& secrets, const Reply& reply) {
  CredentialFinder finder(secrets);
  for (const auto& [name, value] : reply.headers) finder.header(name, value);
  const auto json = parse_json(reply.body);
  json ? finder.json("", *json, false) : secrets.learn_in(reply.body);
}

std::uint64_t learn_request(Secrets& secrets, const ParsedRequest& parsed) {
  CredentialFinder finder(secrets);
  for (const auto& [name, value] : parsed.request().head.headers) finder.header(name, value);
  if (!parsed.query().empty()) {
    for (const auto& [name, value] : parsed.query_fields()) finder.field(name, value);
  }
  if (!parsed.request().body.empty()) finder.body(parsed);
  return finder.sum();
}

}  // namespace brownout
