#include <algorithm>

#include <brownout/resilience/detail/http_call.hpp>

#include "letters.hpp"
#include "require.hpp"

namespace brownout::resilience::detail {
namespace {

bool is_host(std::string_view host, std::string_view punctuation) {
  return !host.empty() && std::ranges::all_of(host, [punctuation](char letter) {
    return is_alphanumeric(letter) || punctuation.find(letter) != std::string_view::npos;
  });
}

void split_authority(Url& url) {
  const std::string_view authority = url.authority;
  require(authority.find('@') == std::string_view::npos,
          "the URL holds a user or a password: send an Authorization header instead");
  const std::size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  const std::string_view host = authority.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  url.host = bracketed ? host.substr(1, host.size() - 2) : host;
  require(is_host(url.host, bracketed ? ":." : "-._"), "the URL's host is no name and no address");
  url.port = colon != std::string_view::npos ? authority.substr(colon + 1) : url.secure ? "443" : "80";
  require(!url.port.empty() && url.port.size() <= 5 && std::ranges::all_of(url.port, is_digit) &&
              std::stoi(url.port) >= 1 && std::stoi(url.port) <= 65535,
          "the URL's port must be from 1 to 65535");
}

}  // namespace

Url parse_url(std::string_view text) {
  require(std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; }),
          "the URL holds a space, a control character or a letter outside ASCII: percent-encode it");
  Url url{.secure = iequals(text.substr(0, 8), "https://")};
  require(url.secure || iequals(text.substr(0, 7), "http://"), "the URL must start with http:// or https://");
  text = text.substr(0, text.find('#')).substr(url.secure ? 8 : 7);
  url.authority = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(url.authority.size());
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  split_authority(url);
  return url;
}

}  // namespace brownout::resilience::detail
