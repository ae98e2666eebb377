#pragma once

#include <string>
#include <string_view>

#include "core/base/json_path.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// What the value of a query parameter is to a list, by the names that APIs use.
enum class PagingRole { none, size, cursor, number, offset };
PagingRole paging_role_of(std::string_view parameter);

/// Whether a field of this name says that more pages follow.
bool says_more_follows(std::string_view field);

/// The part of a list that a request asks for.
class Page {
 public:
  Page(const ResourceSpec& spec, const ParsedRequest& parsed);

  /// The id of the item after which it begins. Empty unless the request has a cursor.
  const std::string& after() const { return after_; }
  /// `before_cursor`: how many of the `total` come up to that item.
  void choose(std::size_t total, std::size_t before_cursor);
  std::size_t begin() const { return begin_; }
  std::size_t end() const { return end_; }

  /// Sets the counts beside the list, and all that leads to the next page.
  void describe(boost::json::value& body, Pairs& headers, std::string_view origin,
                const std::string& last_id) const;

 private:
  void set_counts(boost::json::value& envelope, int depth) const;
  std::string position_of_next(const std::string& last_id) const;
  std::string link_to(std::string_view origin, const std::string& position) const;

  const ResourceSpec& spec_;
  const ParsedRequest& parsed_;
  std::string parameter_;  ///< by which the request chooses, or the next one will
  std::optional<std::size_t> size_;
  std::size_t position_ = 0;  ///< of a page or of an item, from 0
  std::string after_;
  std::size_t total_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace brownout
