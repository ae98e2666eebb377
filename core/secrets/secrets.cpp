#include "core/secrets/secrets.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/secrets/decoded_text.hpp"
#include "core/secrets/find.hpp"
#include "core/secrets/names.hpp"

namespace brownout {
namespace {

// A shorter value would hide ordinary words. It is still hidden where its name stands before it.
constexpr std::size_t shortest_secret = 6;
constexpr std::size_t most_secret_bytes = 4 << 20;

std::size_t shared_length(std::string_view first, std::string_view second) {
  return std::ranges::mismatch(first, second).in1 - first.begin();
}

/// A secret may be learnt only after a text was cut to its limit. These are the marks that a cut leaves.
bool begins_with_cut(std::string_view rest) {
  return rest.starts_with("…") || rest.starts_with("...") || rest.starts_with("\n…") ||
         rest.starts_with("\n[");
}

/// The length of the longest ending of `secret` with which `text` begins, if that is long enough to matter.
std::size_t overlap_of(std::string_view secret, std::string_view text) {
  if (text.size() < shortest_secret) return 0;
  const auto start = text.substr(0, shortest_secret);
  for (auto at = secret.find(start); at != std::string_view::npos; at = secret.find(start, at + 1)) {
    if (text.starts_with(secret.substr(at))) return secret.size() - at;
  }
  return 0;
}

}  // namespace

void Secrets::add(std::string_view value) {
  if (value.size() < shortest_secret || bytes_ > most_secret_bytes || is_exempt(value)) return;
  // Twilio's account is the user's name in each request, and a part of each path.
  if (value.starts_with("AC") && is_sid(value)) return;
  auto& alike = values_[digest(value.substr(0, shortest_secret))];
  if (!alike.contains(value) && alike.emplace(value).second) bytes_ += value.size();
}

void Secrets::learn(std::string_view value) {
  add(value);
  if (may_have_escapes(value)) {
    add(decode_escapes(value).text);
    // As it reads once it has been encoded and decoded.
    std::string spaced(value);
    std::ranges::replace(spaced, '+', ' ');
    add(spaced);
  }
  // As Python and many people quote it for the shell.
  if (value.find('\'') != std::string_view::npos)
    add(boost::replace_all_copy(std::string(value), "'", R"('"'"')"));
  // A key of several lines may be printed one line at a time.
  if (value.find('\n') == std::string_view::npos) return;
  for (const auto line : lines_of(value)) {
    if (looks_generated(line)) add(trimmed(line));
  }
}

void Secrets::learn(const Secrets& others) {
  for (const auto& [start, alike] : others.values_) {
    for (const auto& value : alike) add(value);
  }
}

void Secrets::learn_in(std::string_view text) {
  const std::uint64_t key = digest(text);
  if (std::exchange(searched_.at(key % searched_.size()), key) == key) return;
  for (const auto& [value, only_here] : find_secrets(text)) {
    if (!only_here) learn(value);
  }
}

/// The length of the secret with which the text begins, or of as much of one as comes before a cut.
std::size_t Secrets::secret_at(std::string_view text) const {
  const auto alike = values_.find(digest(text.substr(0, shortest_secret)));
  if (alike == values_.end()) return 0;
  const auto& values = alike->second;
  // Whichever shares the most with the text sorts next to it.
  const auto next = values.upper_bound(text);
  for (const auto neighbour : {next, next == values.begin() ? next : std::prev(next)}) {
    const auto shared = neighbour == values.end() ? 0 : shared_length(text, *neighbour);
    if (shared >= shortest_secret && begins_with_cut(text.substr(shared))) return shared;
  }
  // The longest secret that begins the text sorts last among those that do not sort after it.
  for (auto after = next; after != values.begin();) {
    const std::string& value = *--after;
    if (text.starts_with(value)) return value.size();
    text = text.substr(0, shared_length(text, value));
    after = values.upper_bound(text);
  }
  return 0;
}

Secrets::Stretches Secrets::stretches_in(std::string_view text) const {
  Stretches stretches;
  for (std::size_t at = 0; !values_.empty() && at + shortest_secret <= text.size();) {
    const auto length = secret_at(text.substr(at));
    if (length > 0) stretches.emplace_back(at, at + length);
    at += std::max<std::size_t>(length, 1);
  }
  return stretches;
}

/// Where the middle of a long text was left out, its last part may begin within a secret.
void Secrets::add_remainders(std::string_view text, Stretches& stretches) const {
  for (const std::string_view mark : {" bytes left out]\n", " bytes left out …\n"}) {
    const auto found = text.find(mark);
    if (found == std::string_view::npos) continue;
    const auto begin = found + mark.size();
    for (const auto& [start, alike] : values_) {
      for (const auto& value : alike)
        stretches.emplace_back(begin, begin + overlap_of(value, text.substr(begin)));
    }
  }
}

std::string Secrets::blank_out(std::string bytes) const {
  constexpr std::size_t shortest_private_key = 60;
  const std::string_view whole = bytes;
  Stretches stretches = stretches_in(whole);
  for (const auto& [value, only_here] : find_secrets(whole)) {
    const auto begin = static_cast<std::size_t>(value.begin() - whole.begin());
    const bool is_private_key =
        value.size() >= shortest_private_key && trimmed(whole.substr(0, begin)).ends_with("-----");
    if (is_private_key || !find_secrets(value).empty()) stretches.emplace_back(begin, begin + value.size());
  }
  for (const auto& [begin, end] : stretches) std::fill_n(&bytes[begin], end - begin, 'x');
  return bytes;
}

std::string Secrets::scrub(std::string_view text) const {
  Stretches stretches = stretches_in(text);
  if (!values_.empty() && may_have_escapes(text)) {
    const DecodedText decoded = decode_escapes(text);
    for (const auto& [begin, end] : stretches_in(decoded.text))
      stretches.emplace_back(decoded.origins[begin], decoded.origins[end]);
  }
  add_remainders(text, stretches);
  for (const auto& [value, only_here] : find_secrets(text)) {
    if (!is_exempt(value)) stretches.emplace_back(value.begin() - text.begin(), value.end() - text.begin());
  }
  std::ranges::sort(stretches);

  std::string out;
  std::size_t done = 0;
  for (const auto& [begin, end] : stretches) {
    if (begin == end) continue;
    if (begin >= done) out.append(text.substr(done, begin - done)).append(redacted);
    done = std::max(done, end);
  }
  return out.append(text.substr(done));
}

}  // namespace brownout
