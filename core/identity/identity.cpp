#include "core/identity/identity.hpp"

#include <algorithm>
#include <string>
#include <unordered_set>

namespace brownout {
namespace {

bool identifies(const Field& field, std::uint64_t scope, const Reference* reference) {
  if (field.role == FieldRole::credential || field.role == FieldRole::condition) return false;
  if (!reference) return field.role != FieldRole::stamp;
  const auto id = Reference::field_id(scope, field);
  if (field.role == FieldRole::stamp) return reference->distinguishing.contains(id);
  const auto steady = reference->steady_among_new_names.find(scope);
  if (field.in_body && steady != reference->steady_among_new_names.end()) return steady->second.contains(id);
  return !reference->varying.contains(id);
}

/// The field of `in` that has the name of one of `from`. It is usually at the same place.
const Field* counterpart(const Exchange& in, const Exchange& from, const Field& field) {
  const auto& fields = in.detail.request.fields;
  const std::size_t place = &field - from.detail.request.fields.data();
  if (place < fields.size() && fields[place].name == field.name) return &fields[place];
  const auto found = std::ranges::find(fields, field.name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

bool moved_to_another_path(const Exchange& earlier, const Exchange& later) {
  return std::ranges::count(differing_fields(earlier, later), FieldRole::segment, &Field::role) > 0;
}

/// As when a stream is sent again from an iterator that the attempt before has partly used up.
bool lost_first_messages(const Exchange& earlier, const Exchange& later) {
  const auto& all = earlier.detail.request.items;
  const auto& rest = later.detail.request.items;
  const bool was_refused =
      earlier.symptom == Symptom::error_status || earlier.symptom == Symptom::unprocessed;
  return earlier.grpc && was_refused && earlier.effect == 0 && later.detail.request.is_stream &&
         rest.size() < all.size() && std::equal(rest.rbegin(), rest.rend(), all.rbegin());
}

/// `user=1` is no beginning of `user=12`, so only a body that is gone or no longer parses counts.
bool lost_its_body(const Exchange& earlier, const Exchange& later) {
  if (later.body_bytes >= earlier.body_bytes) return false;
  return later.body_bytes == 0 || lost_first_messages(earlier, later) ||
         (earlier.detail.request.body_parses && !later.detail.request.body_parses);
}

bool keeps_its_query(const Exchange& earlier, const Exchange& later) {
  return std::ranges::none_of(differing_fields(earlier, later), [](const Field* field) {
    return field->role == FieldRole::content && !field->in_body;
  });
}

bool resumes(const Exchange& earlier, const Exchange& later) {
  const auto differing = differing_fields(earlier, later);
  return std::ranges::count(differing, FieldRole::range, &Field::role) > 0 &&
         std::ranges::count(differing, FieldRole::content, &Field::role) == 0;
}

bool sends_items_again(const Exchange& earlier, const Exchange& later) {
  if (later.detail.items.empty()) return false;
  std::unordered_set<std::string_view> names;
  for (const SentItem& item : earlier.detail.items) names.insert(item.name);
  return std::ranges::all_of(later.detail.items,
                             [&](const SentItem& item) { return names.contains(item.name); });
}

bool counts_attempts(const Exchange& earlier, const Exchange& later, const Field& field) {
  constexpr int most_attempts = 100;
  const Field* before = counterpart(earlier, later, field);
  for (int count = 0; before && count < most_attempts; ++count) {
    if (before->value == digest(std::to_string(count)))
      return field.value == digest(std::to_string(count + 1));
  }
  return false;
}

/// The reference never made the later request, so it is an answer to a failure.
Relation relate_new_request(const Exchange& earlier, const Exchange& later, bool same_path,
                            const Reference& reference) {
  const std::uint64_t scope = identify(later, &reference).scope;
  auto differing = differing_fields(earlier, later);
  std::erase_if(differing, [&](const Field* field) { return !identifies(*field, scope, &reference); });
  const auto tells_apart = [&](const Field* field) {
    return reference.distinguishing.contains(Reference::field_id(scope, *field));
  };
  const auto& own = later.detail.request.fields;
  const auto is_counter = [&](const Field* field) {
    return field >= own.data() && field < own.data() + own.size() && counts_attempts(earlier, later, *field);
  };
  const bool is_another_item = std::ranges::any_of(differing, tells_apart);
  if (same_path && !is_another_item && std::ranges::all_of(differing, is_counter)) return Relation::same;
  // After a refusal a client may ask for another seat, in the body or in the last segment of the path.
  const bool only_last_segment =
      earlier.path.substr(0, earlier.path.rfind('/')) == later.path.substr(0, later.path.rfind('/')) &&
      later.detail.request.segments > 1;
  if (earlier.permanent) return same_path || only_last_segment ? Relation::corrected : Relation::different;
  return same_path && !is_another_item ? Relation::corrected : Relation::different;
}

}  // namespace

RequestIdentity identify(const Exchange& exchange, const Reference* reference) {
  const RequestFields& request = exchange.detail.request;
  RequestIdentity identity{
      mix(digest(exchange.method, digest(exchange.route, digest(exchange.upstream))), request.segments)};
  for (const Field& field : request.fields) {
    if (field.role == FieldRole::action) identity.scope = mix(identity.scope, field.value);
  }
  // Sums, so that the order of the fields does not matter.
  std::uint64_t path = 0;
  std::uint64_t rest = 0;
  for (const Field& field : request.fields) {
    if (identifies(field, identity.scope, reference))
      (field.role == FieldRole::segment ? path : rest) += mix(digest(field.name), field.value);
  }
  identity.target = mix(identity.scope, path);
  identity.content = mix(identity.target, rest);
  return identity;
}

std::vector<std::uint64_t> names_of(const Exchange& exchange, const Reference* reference) {
  const std::uint64_t route = digest(exchange.route, digest(exchange.upstream));
  if (!exchange.ref.empty()) return {mix(route, digest(exchange.ref))};
  std::vector<std::uint64_t> names;
  if (!exchange.key.empty()) names.push_back(mix(~route, digest(exchange.key)));
  if (!reference || reference->naming.empty()) return names;
  const RequestIdentity identity = identify(exchange, reference);
  for (const Field& field : exchange.detail.request.fields) {
    const auto id = Reference::field_id(identity.scope, field);
    if (reference->naming.contains(id)) names.push_back(mix(identity.content + id, field.value));
  }
  return names;
}

std::vector<const Field*> differing_fields(const Exchange& first, const Exchange& second) {
  std::vector<const Field*> differing;
  for (const Field& field : second.detail.request.fields) {
    const Field* other = counterpart(first, second, field);
    if (!other || other->value != field.value) differing.push_back(&field);
  }
  for (const Field& field : first.detail.request.fields) {
    if (!counterpart(second, first, field)) differing.push_back(&field);
  }
  return differing;
}

Relation relate(const Exchange& earlier, const Exchange& later, const Reference* reference) {
  if (!earlier.ref.empty() && !later.ref.empty() && earlier.ref != later.ref) return Relation::different;
  const bool named = earlier.route == later.route && ((!earlier.ref.empty() && earlier.ref == later.ref) ||
                                                      (!earlier.key.empty() && earlier.key == later.key));
  const RequestIdentity before = identify(earlier, reference);
  const RequestIdentity now = identify(later, reference);
  // A path that varies from run to run holds an id, and another id is another thing.
  if (before.content == now.content)
    return earlier.permanent && moved_to_another_path(earlier, later) ? Relation::corrected : Relation::same;
  if (later.is_bytes()) return Relation::different;
  // A client that opens a WebSocket again says in its query where to go on.
  if (earlier.opens_websocket() && before.target == now.target &&
      !(reference && reference->counts_of(later.call, now.content)))
    return Relation::same;
  if (earlier.route == later.route && !earlier.permanent && sends_items_again(earlier, later))
    return Relation::same;
  const bool is_in_reference = reference && reference->counts_of(later.call, now.content);
  if ((is_in_reference && later.ref.empty()) || (!named && earlier.method != later.method))
    return Relation::different;
  const bool same_path = earlier.path == later.path || before.target == now.target;
  if (lost_its_body(earlier, later) && (named || (same_path && keeps_its_query(earlier, later))))
    return Relation::cut;
  if (same_path && resumes(earlier, later)) return Relation::same;
  if (named) return earlier.permanent ? Relation::corrected : Relation::same;
  if (before.scope != now.scope) return Relation::different;
  if (!reference) return same_path ? Relation::unsure : Relation::different;
  return relate_new_request(earlier, later, same_path, *reference);
}

}  // namespace brownout
