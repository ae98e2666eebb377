#include "mocks/recording/request_secrets.hpp"

#include <openssl/evp.h>

#include "core/base/json_path.hpp"
#include "core/model/credential_names.hpp"

namespace brownout {
namespace {

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  return size < 0 ? "" : bytes.substr(0, bytes.find('\0'));
}

template <class Learn>
void each_credential(const boost::json::value& value, const Learn& learn) {
  if (!value.is_object()) return;
  for (const auto& field : value.get_object()) {
    const bool secret = field.value().is_string() && field.key() != "key" && is_credential_name(field.key());
    if (secret) learn(field.value().get_string());
    each_credential(field.value(), learn);
  }
}

}  // namespace

void learn_header(Secrets& secrets, std::string_view name, std::string_view value) {
  if (iequals(name, "Cookie")) {
    for (const auto cookie : split(value, ';')) secrets.learn(trimmed(cookie.substr(cookie.find('=') + 1)));
    return;
  }
  // What follows a scheme such as Bearer, or all of it.
  const auto credential = trimmed(value.substr(value.find(' ') + 1));
  secrets.learn(credential);
  if (!iequals(value.substr(0, 6), "Basic ")) return;
  const auto user_and_password = from_base64(credential);
  secrets.learn(user_and_password);
  const auto parts = split(user_and_password, ':');
  if (!parts.empty()) secrets.learn(parts.back());
}

std::uint64_t learn_request(Secrets& secrets, const ParsedRequest& parsed) {
  std::uint64_t sum = 0;
  const auto take = [&](std::string_view value) {
    sum += digest(value);
    secrets.learn(value);
  };
  for (const auto& [name, value] : parsed.request().head.headers) {
    if (!is_credential_name(name)) continue;
    sum += digest(value);
    learn_header(secrets, name, value);
  }
  const auto take_fields = [&](const Pairs& fields) {
    for (const auto& [name, value] : fields) {
      if (is_credential_name(name)) take(value);
    }
  };
  if (!parsed.query().empty()) take_fields(parsed.query_fields());
  if (!parsed.request().body.empty()) take_fields(parsed.form_fields());
  if (parsed.json()) each_credential(*parsed.json(), take);
  return sum;
}

}  // namespace brownout
