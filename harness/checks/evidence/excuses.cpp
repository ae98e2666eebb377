#include "harness/checks/evidence/excuses.hpp"

#include <algorithm>

#include "harness/checks/evidence/byte_work.hpp"
#include "harness/checks/evidence/work_done.hpp"
#include "harness/checks/result/end_state.hpp"
#include "harness/checks/result/passed_on.hpp"
#include "harness/checks/result/reply_values.hpp"

namespace brownout {
namespace {

/// What the rules may know of a call.
class Facts {
 public:
  Facts(const CallWork& call, const Routes& all_routes, const Learnt& known, Questions& asked)
      : work(call), routes(all_routes), learnt(known), questions(asked), done(call) {
    for (const Operation& operation : work.operations) {
      if (operation.done.least > 0 || operation.answered || operation.got_tolerable_reply())
        working_routes.insert(operation.request->route);
    }
  }

  const RouteFacts& route_of(const Operation& operation) const { return routes[operation.request->route]; }
  bool is_comparable_success() const { return work.ended_in(Outcome::success) && work.is_comparable(); }
  /// Null unless the call claims success, and has ended as the reference does.
  const EndState* same_end() {
    if (!is_comparable_success()) return nullptr;
    if (!end_) end_.emplace(work, questions);
    return end_->is_as_in_reference() ? &*end_ : nullptr;
  }
  /// Whether another reply to it would have changed the end state. Nothing until that has been tried.
  std::optional<bool> decides(const Operation& operation) const {
    const Exchange* in_reference = work.in_reference(operation);
    if (!in_reference) return std::nullopt;
    const auto& body = in_reference->detail.reply;
    const std::uint64_t content = operation.identity().content;
    if (in_reference->method == "HEAD" || (body && body->empty()) || learnt.idle_reads.contains(content))
      return false;
    if (learnt.deciding_reads.contains(content)) return true;
    questions.reads.insert(content);
    return std::nullopt;
  }

  const CallWork& work;
  const Routes& routes;
  const Learnt& learnt;
  Questions& questions;
  const WorkDone done;
  std::set<std::string_view> working_routes;
  int searches_left = 16;  ///< through the whole output, which keeps a long call linear

 private:
  std::optional<EndState> end_;
};

bool is_lost_request(const Operation& operation) {
  return operation.never_got_through() && !operation.request->is_bytes();
}

bool is_lost_read(const Operation& operation) {
  return is_lost_request(operation) && !operation.request->may_change_server();
}

bool has_optional_route(const Operation& operation, Facts& facts) {
  return facts.route_of(operation).optional;
}

bool is_undo(const Operation& operation, Facts& facts) { return !facts.route_of(operation).undoes.empty(); }

bool was_made_up_for(const Operation& operation, Facts& facts) {
  return is_lost_request(operation) && facts.done.makes_up_for(operation);
}

bool got_tolerable_reply(const Operation& operation, Facts&) {
  return !operation.answered && operation.got_tolerable_reply();
}

bool is_absent(const Operation& operation, Facts& facts) {
  return is_lost_request(operation) && found_nothing(operation) && facts.learnt.tells_not_found_apart;
}

bool has_fallback(const Operation& operation, Facts& facts) {
  return operation.stand_in && !operation.stand_in_is_unsure &&
         !facts.route_of(*operation.stand_in).fallback_for.empty();
}

bool has_stand_in(const Operation& operation, Facts& facts) {
  return operation.stand_in && !has_fallback(operation, facts);
}

bool other_way_worked(const Operation& operation, Facts& facts) {
  const auto worked = [&](const std::string& route) { return facts.working_routes.contains(route); };
  return is_lost_request(operation) &&
         std::ranges::any_of(facts.route_of(operation).fallback_for, [&](const std::string& primary) {
           return worked(primary) || std::ranges::any_of(facts.routes.fallbacks_of(primary), worked);
         });
}

bool is_housekeeping(const Operation& operation, Facts&) { return ByteWork::is_housekeeping(operation); }

bool is_left_to_observe(const Operation& operation, Facts& facts) {
  const CallWork& work = facts.work;
  if (!operation.request->is_bytes() || operation.done.most == 0 || !work.compares_state()) return false;
  // A queue is as empty after a job was lost as after it was done.
  return !ByteWork::lost_what_it_took(operation) || !work.call || work.call->status != 0 ||
         work.call->printed.view() == work.reference_runs[0]->call(work.number)->printed.view();
}

/// A program whose only request is of this kind has nothing but that answer to go by.
bool is_probe(const Operation& operation, Facts& facts) {
  const Exchange* in_reference = facts.work.in_reference(operation);
  return is_lost_request(operation) && in_reference && in_reference->status >= 400 &&
         facts.done.has_other_work() && facts.same_end();
}

/// A poll also comes at intervals, but its last answer is another.
bool is_heartbeat(const Operation& operation, Facts& facts) {
  constexpr int fewest_beats = 3;
  const CallWork& work = facts.work;
  const ReferenceCounts* counts = work.counts_of(operation.identity().content);
  if (!is_lost_request(operation) || !counts || counts->pace == Duration::zero() ||
      counts->done < fewest_beats || !work.in_reference(operation) ||
      !facts.done.has_answered_one_like(operation))
    return false;
  const auto carries_news = [&](const Field& field) {
    return field.role == FieldRole::content &&
           work.reference->varying.contains(Reference::field_id(operation.identity().scope, field));
  };
  const bool has_effects =
      counts->committed > 0 && (!facts.route_of(operation).guessed ||
                                std::ranges::any_of(operation.request->detail.request.fields, carries_news));
  const auto& beats = work.reference_attempts.at(operation.identity().content);
  const auto answer_to = [](const Exchange* beat) {
    return std::pair(beat->status,
                     wording_of(beat->detail.reply ? std::string_view(*beat->detail.reply) : ""));
  };
  return !has_effects && answer_to(beats.front()) == answer_to(beats.back()) && facts.same_end();
}

bool has_unused_body(const Operation& operation, Facts& facts) {
  const EndState* end =
      operation.has_only_broken_body() && operation.done.least == 0 ? facts.same_end() : nullptr;
  if (!end) return false;
  const Exchange& last = operation.last();
  // A client that leaves at once was not waiting for the body, and one that does not parse it cannot tell.
  const bool left_at_once =
      last.ending == Ending::client_left && last.end - last.start < std::chrono::milliseconds{500};
  const bool may_not_notice =
      last.symptom == Symptom::bad_syntax || (left_at_once && last.symptom != Symptom::cut_body);
  return (may_not_notice || end->is_all_seen()) && !facts.decides(operation).value_or(!may_not_notice);
}

bool is_passed_on(const Operation& operation, Facts& facts) {
  const Exchange& last = operation.last();
  return operation.has_only_broken_body() &&
         (last.symptom == Symptom::bad_syntax || last.model_misbehaved()) && facts.is_comparable_success() &&
         (--facts.searches_left < 0 || passed_on(facts.work, operation));
}

/// What a tool reads is for the model, whose answer a mock does not change. What is also asked outside of any
/// tool is the framework's own.
bool is_read_for_model(const Operation& operation, const Facts& facts) {
  const RunEvidence& reference = *facts.work.reference_runs[0];
  const bool is_described = !facts.route_of(operation).guessed && !operation.request->route.empty();
  return std::ranges::none_of(reference.chains_in_call[facts.work.number], [&](const Chain* chain) {
    const Exchange& other = chain->first();
    const bool is_alike = is_described ? other.route == operation.request->route
                                       : other.detail.identity.content == operation.identity().content;
    return is_alike && !reference.turn_that_asked(other);
  });
}

bool has_unused_reply(const Operation& operation, Facts& facts) {
  const Exchange* in_reference = facts.work.in_reference(operation);
  if (!is_lost_read(operation) || !in_reference || in_reference->status / 100 != 2) return false;
  if (in_reference->detail.after_turn != 0 && is_read_for_model(operation, facts)) return false;
  const EndState* end = facts.same_end();
  return end && end->is_all_seen() && end->has_data_beside(operation) && facts.decides(operation) == false;
}

bool was_had_otherwise(const Operation& operation, Facts& facts) {
  const EndState* end =
      is_lost_read(operation) && facts.done.has_read_otherwise(operation) ? facts.same_end() : nullptr;
  return end && end->is_all_seen() &&
         (end->is_in_files() || end->sources().contains(operation.identity().content));
}

bool is_kept_by_server(const Operation& operation, Facts& facts) {
  const CallWork& work = facts.work;
  return is_lost_request(operation) && work.server.is_complete() &&
         work.reference->kept_by_server.contains(operation.identity().target) && facts.same_end();
}

/// What it should have removed is the run's own, and matters only if the next run trips over it.
bool is_cleanup(const Operation& operation, Facts& facts) {
  const ServerState& server = facts.work.server;
  return is_lost_request(operation) && is_removal(operation.request->method) && server.is_complete() &&
         server.has_leftovers() &&
         facts.work.reference->filed_by_server.contains(operation.identity().target) && facts.same_end();
}

struct Rule {
  Excuse excuse;
  bool (*applies)(const Operation&, Facts&);
  std::string_view reason;
};

constexpr auto rules = std::to_array<Rule>({
    {Excuse::optional_route, has_optional_route, "its route is optional"},
    {Excuse::undo, is_undo, "it is an undo"},
    {Excuse::made_up_for, was_made_up_for, "other requests did its work"},
    {Excuse::tolerable_reply, got_tolerable_reply, "a client may accept such a reply"},
    {Excuse::absent, is_absent, "the program takes a 404 for an answer"},
    {Excuse::fallback, has_fallback, "its fallback worked"},
    {Excuse::other_way_worked, other_way_worked, "it is a fallback, and another way worked"},
    {Excuse::stand_in, has_stand_in, "another request stood in for it"},
    {Excuse::housekeeping, is_housekeeping, "it is housekeeping"},
    {Excuse::left_to_observe, is_left_to_observe, "`observe` shows whether it was"},
    {Excuse::probe, is_probe, "it is a probe, which gets an error even with no fault"},
    {Excuse::heartbeat, is_heartbeat, "it is a heartbeat, and others got through"},
    {Excuse::unused_body, has_unused_body, "the program does not use its body"},
    {Excuse::passed_on, is_passed_on, "the program passes its body on unread"},
    {Excuse::unused_reply, has_unused_reply, "the end state does not depend on it"},
    {Excuse::had_otherwise, was_had_otherwise, "the program got the same data in another way"},
    {Excuse::kept_by_server, is_kept_by_server, "the server has what it would have written"},
    {Excuse::cleanup, is_cleanup, "it only cleans up"},
});

}  // namespace

void apply_excuses(CallWork& work, const Routes& routes, const Learnt& learnt) {
  const auto went_well = [](const Operation& operation) {
    return operation.answered && operation.done.least > 0;
  };
  if (std::ranges::all_of(work.operations, went_well)) return;
  Questions of_call;
  Facts facts(work, routes, learnt, of_call);
  for (Operation& operation : work.operations) {
    if (went_well(operation)) continue;
    for (const Rule& rule : rules) {
      if (!rule.applies(operation, facts)) continue;
      operation.excuses.set(static_cast<std::size_t>(rule.excuse));
      operation.wanted.least = 0;
      if (rule.excuse != Excuse::stand_in || !operation.stand_in_is_unsure) operation.wanted.most = 0;
    }
    // No run is spent on what the scenario has excused already.
    if (has_optional_route(operation, facts) || has_fallback(operation, facts) ||
        was_made_up_for(operation, facts))
      of_call.reads.erase(operation.identity().content);
  }
  work.questions = std::move(of_call);
}

std::string_view excuse_for(const Operation& operation) {
  const auto* rule =
      std::ranges::find_if(rules, [&](const Rule& one) { return operation.excused_by(one.excuse); });
  return rule == rules.end() ? "" : rule->reason;
}

}  // namespace brownout
