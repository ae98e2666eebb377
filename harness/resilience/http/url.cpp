#include <arpa/inet.h>

#include <algorithm>

#include <brownout/resilience/detail/url.hpp>
#include <fmt/format.h>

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

/// Servers do send spaces and UTF-8 in a Location.
std::string with_escapes(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_visible = letter > ' ' && letter <= '~';
    escaped +=
        is_visible ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return escaped;
}

/// RFC 3986, section 5.2.4. The target starts with a slash.
std::string without_dot_segments(std::string_view target) {
  std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(path.size());
  std::string kept;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    if (segment == "/.." && !kept.empty()) kept.erase(kept.rfind('/'));
    const bool is_dots = segment == "/." || segment == "/..";
    kept += !is_dots ? segment : path.empty() ? "/" : "";
  }
  return kept.append(query);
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

Url resolve_reference(const Url& base, std::string_view reference) {
  std::string text = with_escapes(reference.substr(0, reference.find('#')));
  const std::string scheme = base.secure ? "https:" : "http:";
  const std::string path = base.target.substr(0, base.target.find('?'));
  const std::size_t mark = text.find_first_of(":/?");
  if (text.starts_with("//")) {
    text = scheme + text;
  } else if (mark == std::string::npos || text[mark] != ':') {
    const std::string kept = text.empty()            ? base.target
                             : text.starts_with('/') ? ""
                             : text.starts_with('?') ? path
                                                     : path.substr(0, path.rfind('/') + 1);
    text = scheme + "//" + base.authority + kept + text;
  }
  Url url = parse_url(text);
  url.target = without_dot_segments(url.target);
  return url;
}

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return ::inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace brownout::resilience::detail
