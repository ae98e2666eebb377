#pragma once

#include <string>
#include <vector>

#include "harness/draft/draft.hpp"
#include "harness/import/description.hpp"

namespace brownout {

/// The body of a reply, as a description has it.
struct ReplyContent {
  std::string type;  ///< empty if there is none
  boost::json::value value;
  SchemaPart schema{};
  bool is_json = false;
  std::string id_field;  ///< its dotted path, if that is to be `id_placeholder`
  std::string id_placeholder;
};

/// An operation of a description, on its way to being a route.
struct DescribedOperation {
  std::vector<std::string> hosts;
  DraftRoute route;
  ReplyContent content;
  SchemaPart responses{};
  SchemaPart request_schema{};
  std::vector<SchemaPart> parameters;  ///< its own and its path's, with references followed

  /// Null if it has none of that name in that place.
  const boost::json::value& parameter(std::string_view place, std::string_view name) const;
};

/// The status and the headers of its good reply, and the content that goes with them.
std::pair<DraftReply, ReplyContent> good_reply_of(Description& description, SchemaPart operation);
/// Puts the content in the reply.
void finish_reply(DescribedOperation& operation, Description& description);

/// Where the items stand, if the reply is a list.
std::optional<std::string> list_in(const DescribedOperation& operation, bool is_of_resource);
/// Makes its example the last page, and says in its `resource` how to lead to others.
void guess_pages(DescribedOperation& operation, Description& description);

/// Gives the routes that create, show, change and delete the same items their `resource`.
void guess_resources(std::vector<DescribedOperation>& operations, Description& description);

}  // namespace brownout
