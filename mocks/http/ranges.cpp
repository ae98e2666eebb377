#include "mocks/http/ranges.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "mocks/http/preconditions.hpp"

namespace brownout {
namespace {

std::optional<std::uint64_t> offset_in(std::string_view text) {
  std::uint64_t number = 0;
  const bool fits =
      is_digits(text) && std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc{};
  return fits ? std::optional(number) : std::nullopt;
}

/// From its first byte to the one after its last. Nothing if it makes no sense, and so is to be ignored.
std::optional<std::pair<std::uint64_t, std::uint64_t>> range_in(std::string_view text, std::uint64_t size) {
  constexpr std::string_view unit = "bytes=";
  const auto dash = text.find('-');
  if (!iequals(text.substr(0, unit.size()), unit) || dash == std::string_view::npos) return std::nullopt;
  const auto from = trimmed(text.substr(unit.size(), dash - unit.size()));
  const auto to = trimmed(text.substr(dash + 1));
  const auto first = offset_in(from);
  const auto last = offset_in(to);
  if (from.empty() && last) return std::pair(size - std::min(*last, size), size);
  if (!first || (!to.empty() && (!last || *last < *first))) return std::nullopt;
  return std::pair(*first, last && *last < size ? *last + 1 : size);
}

}  // namespace

BodySpan span_of(const Reply& reply, std::uint64_t bytes_sent) {
  if (reply.status != 200 && reply.status != 206) return {};
  const auto range = reply.status == 206 ? find_header(reply.headers, "Content-Range").value_or("") : "";
  const auto digits =
      range.substr(0, range.find('-')).substr(range.substr(0, range.find('-')).rfind(' ') + 1);
  const std::uint64_t first = offset_in(digits).value_or(0);
  return {first, first + bytes_sent, first + reply.content().size()};
}

void narrow_to_range(Reply& reply, const Head& request) {
  if (reply.status != 200 || reply.streamed) return;
  add_header(reply.headers, "Accept-Ranges", "bytes");
  if (!find_header(reply.headers, "ETag"))
    reply.headers.emplace_back("ETag", '"' + token(digest(reply.content())) + '"');
  if (!is_write(request.method) && has_changed_for(request.headers, reply.headers)) {
    reply = error_reply(412, "This is not the version that was asked for");
    return;
  }
  const std::uint64_t size = reply.content().size();
  const auto range = request.method == "GET"
                         ? range_in(find_header(request.headers, "Range").value_or(""), size)
                         : std::nullopt;
  const auto version = find_header(request.headers, "If-Range");
  const bool is_current =
      !version || (!version->starts_with("W/") && (version == find_header(reply.headers, "ETag") ||
                                                   version == find_header(reply.headers, "Last-Modified")));
  if (!range || !is_current) return;
  const auto [first, end] = *range;
  reply.status = first < end ? 206 : 416;
  set_header(
      reply.headers, "Content-Range",
      first < end ? fmt::format("bytes {}-{}/{}", first, end - 1, size) : fmt::format("bytes */{}", size));
  const auto part = first < end ? reply.content().substr(first, end - first) : "";
  if (reply.file) {
    reply.file_part = part;
  } else {
    reply.body = std::string(part);
  }
}

}  // namespace brownout
