#include "core/base/percent.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

namespace brownout {

namespace urls = boost::urls;

std::string url_encoded(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

std::string percent_encoded(std::string_view text, std::string_view special) {
  // Boost.URL insists on encoding %, so it gets only the bytes that must be encoded.
  std::string out;
  for (auto at = text.find_first_of(special); at != std::string_view::npos;
       at = text.find_first_of(special)) {
    out.append(text.substr(0, at)).append(urls::encode(text.substr(at, 1), urls::grammar::lut_chars("")));
    text.remove_prefix(at + 1);
  }
  return out.append(text);
}

std::string percent_decoded(std::string_view text) {
  if (text.find('%') == std::string_view::npos) return std::string(text);
  const auto encoded = urls::make_pct_string_view(text);
  return encoded ? encoded->decode() : std::string(text);
}

Pairs parse_query(std::string_view query) {
  Pairs pairs;
  if (query.empty()) return pairs;
  urls::url holder;
  if (const auto encoded = urls::make_pct_string_view(query)) {
    holder.set_encoded_query(*encoded);
  } else {
    holder.set_query(query);
  }
  urls::encoding_opts plus_is_space;
  plus_is_space.space_as_plus = true;
  for (const auto& parameter : holder.encoded_params()) {
    pairs.emplace_back(parameter.key.decode(plus_is_space), parameter.value.decode(plus_is_space));
  }
  return pairs;
}

}  // namespace brownout
