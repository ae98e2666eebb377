#include "mocks/resources/paging.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace brownout {
namespace {

constexpr std::size_t digits_of_time = 9;

/// After which, or before which, a client wants the items. That is no cursor.
bool is_date(std::string_view text) {
  constexpr std::size_t length = 10;
  return text.size() >= length && is_digits(text.substr(0, 4)) && text[4] == '-' && text[7] == '-';
}

/// Large ones are cut, so that a page's number times its size does not overflow.
std::optional<std::size_t> count_in(std::string_view text) {
  constexpr std::size_t most_digits = 9;
  if (!is_digits(text)) return std::nullopt;
  return text.size() > most_digits ? 1'000'000'000 : std::stoul(std::string(text));
}

}  // namespace

PagingRole paging_role_of(std::string_view parameter) {
  const std::string name = bare_name(parameter);
  if (is_among(name, {"perpage", "limit", "pagesize", "pagelimit", "pagelen", "size", "count", "maxresults",
                      "maxitems", "maxrecords", "maxpagesize", "itemsperpage", "top", "take", "first"}))
    return PagingRole::size;
  if (is_among(name, {"page", "pagenumber", "pagenum", "pageno", "pageindex", "p"}))
    return PagingRole::number;
  if (is_among(name, {"offset", "pageoffset", "skip", "start", "startat", "startindex"}))
    return PagingRole::offset;
  const bool is_cursor = name.ends_with("cursor") || name.ends_with("marker") ||
                         is_among(name, {"after",
                                         "before",
                                         "startingafter",
                                         "endingbefore",
                                         "startafter",
                                         "afterid",
                                         "beforeid",
                                         "pageafter",
                                         "since",
                                         "sinceid",
                                         "maxid",
                                         "continue",
                                         "continuation",
                                         "continuationtoken",
                                         "next",
                                         "nexttoken",
                                         "pagetoken",
                                         "nextpagetoken",
                                         "paginationtoken",
                                         "skiptoken",
                                         "pageinfo"});
  return is_cursor ? PagingRole::cursor : PagingRole::none;
}

bool says_more_follows(std::string_view field) {
  return is_among(bare_name(field),
                  {"hasmore", "more", "moreresults", "hasnext", "hasnextpage", "istruncated"});
}

Page::Page(const ResourceSpec& spec, const ParsedRequest& parsed)
    : spec_(spec),
      parsed_(parsed),
      parameter_(spec.page.empty() ? "" : spec.page.front()),
      size_(spec.page_size) {
  for (const auto& [name, value] : parsed.query_fields()) {
    const PagingRole role = paging_role_of(name);
    const auto count = count_in(value);
    if (role == PagingRole::size && count > 0U) size_ = count;
    // These are how clients say that they have no cursor yet.
    if (std::ranges::count(spec.page, name) == 0 || is_among(value, {"", "*", "0", "-1"})) continue;
    parameter_ = name;
    if (count && role == PagingRole::number) {
      position_ = *count - std::min(*count, static_cast<std::size_t>(spec.first_page));
    } else if (count && role == PagingRole::offset) {
      // A `start` may also be a time.
      position_ = value.size() < digits_of_time ? *count : 0;
    } else if (role != PagingRole::offset && !is_date(value)) {
      after_ = value;
    }
  }
}

void Page::choose(std::size_t total, std::size_t before_cursor) {
  const std::size_t size = size_.value_or(total);
  const bool by_number = paging_role_of(parameter_) == PagingRole::number;
  total_ = total;
  begin_ = std::min(total, !after_.empty() ? before_cursor : by_number ? position_ * size : position_);
  end_ = std::min(total, begin_ + size);
}

std::string Page::position_of_next(const std::string& last_id) const {
  const PagingRole role = after_.empty() ? paging_role_of(parameter_) : PagingRole::cursor;
  if (role == PagingRole::number)
    return std::to_string(position_ + static_cast<std::size_t>(spec_.first_page) + 1);
  return role == PagingRole::offset ? std::to_string(end_) : last_id;
}

std::string Page::link_to(std::string_view origin, const std::string& position) const {
  std::string link = fmt::format("{}{}?", origin, parsed_.path());
  for (const auto& [name, value] : parsed_.query_fields()) {
    if (std::ranges::count(spec_.page, name) == 0)
      link += fmt::format("{}={}&", url_encoded(name), url_encoded(value));
  }
  return link + url_encoded(parameter_) + "=" + url_encoded(position);
}

void Page::set_counts(boost::json::value& envelope, int depth) const {
  constexpr int deepest = 2;
  const std::size_t size = size_.value_or(std::max<std::size_t>(total_, 1));
  if (!envelope.is_object() || depth > deepest) return;
  for (auto& field : envelope.get_object()) {
    boost::json::value& value = field.value();
    const std::string name = bare_name(field.key());
    set_counts(value, depth + 1);
    if (value.is_bool() && says_more_follows(name)) value = end_ < total_ && !parameter_.empty();
    if (value.is_bool() && is_among(name, {"last", "islast", "islastpage", "done"})) value = end_ == total_;
    if (!value.is_number()) continue;
    if (name == "count") value = spec_.next_url.empty() ? end_ - begin_ : total_;
    if (is_among(name, {"total", "totalcount", "totalsize", "totalresults", "totalitems", "totalelements",
                        "totalentries", "totalrecords"}))
      value = total_;
    if (is_among(name, {"pages", "totalpages", "pagecount", "numpages", "lastpage"}))
      value = std::max<std::size_t>((total_ + size - 1) / size, 1);
    const PagingRole role = name == "currentpage" ? PagingRole::number : paging_role_of(name);
    if (role == PagingRole::number) value = begin_ / size + static_cast<std::size_t>(spec_.first_page);
    if (role == PagingRole::offset) value = begin_;
  }
}

void Page::describe(boost::json::value& body, Pairs& headers, std::string_view origin,
                    const std::string& last_id) const {
  set_counts(body, 0);
  if (end_ == total_ || parameter_.empty()) return;
  const std::string position = position_of_next(last_id);
  set_header(headers, "Link", fmt::format(R"(<{}>; rel="next")", link_to(origin, position)));
  if (!body.is_object()) return;
  const bool is_count = after_.empty() && paging_role_of(parameter_) > PagingRole::cursor &&
                        paging_role_of(spec_.next.substr(spec_.next.rfind('.') + 1)) != PagingRole::cursor;
  if (!spec_.next.empty())
    set_field(body, spec_.next,
              is_count ? boost::json::value(std::stoll(position)) : boost::json::value(position));
  // Twilio's clients put their own host before a `uri`.
  if (!spec_.next_url.empty())
    set_field(
        body, spec_.next_url,
        boost::json::value(link_to(bare_name(spec_.next_url).ends_with("uri") ? "" : origin, position)));
}

}  // namespace brownout
