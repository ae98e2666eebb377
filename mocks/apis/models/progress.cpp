#include "mocks/apis/models/progress.hpp"

#include <algorithm>

#include "mocks/apis/models/conversation.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

using Item = Conversation::Item;

bool is_models(const Item& item) { return item.kind == Item::Kind::answer || item.kind == Item::Kind::call; }
std::string_view pairing_name(const Item& item) { return item.id.empty() ? item.tool : item.id; }

/// Null if the request holds all of it, or goes on from something that the mock never said.
const ModelProgress* kept_progress(const Conversation& conversation, const ModelMemory& memory) {
  if (!conversation.is_kept_by_server) return nullptr;
  auto found = memory.kept.find(conversation.previous);
  for (const Item& item :
       conversation.previous.empty() ? std::span(conversation.items) : std::span<const Item>{}) {
    if (item.kind == Item::Kind::call) return nullptr;
    if (item.kind == Item::Kind::result) found = memory.kept.find(item.id);
  }
  return found == memory.kept.end() ? nullptr : found->second.get();
}

/// Messages that follow each other, as a text and its calls do, are one turn.
void add_turn_of(std::span<const Item> items, const ModelMemory& memory, ModelProgress& progress) {
  std::vector<ToolCall> calls;
  std::uint64_t name = progress.next_place();
  for (const Item& item : items) {
    if (item.kind != Item::Kind::call) continue;
    calls.push_back({std::string(item.tool), item.content->is_null() ? "{}" : as_text(*item.content)});
    progress.unanswered.emplace_back(pairing_name(item));
    if (!item.id.empty()) name = digest(item.id);
  }
  progress.add_turn(std::move(calls), memory.misbehaved.contains(name));
}

void add_result_to(const Item& result, ModelProgress& progress) {
  const auto call = std::ranges::find(progress.unanswered, pairing_name(result));
  if (call != progress.unanswered.end()) return void(progress.unanswered.erase(call));
  if (progress.unasked.empty())
    progress.unasked = pairing_name(result).empty() ? "(none)" : pairing_name(result);
}

/// LiteLLM sends Ollama a tool's result without its call, and a real model goes on from that.
void assume_call(const Conversation& conversation, const ModelMemory& memory, ModelProgress& progress) {
  const auto is_called = [&](const Conversation::Tool& tool) { return progress.called.contains(tool.name); };
  const auto tool = std::ranges::find_if_not(conversation.tools, is_called);
  if (tool == conversation.tools.end() ||
      memory.misbehaved.contains(mix(progress.opening, progress.turns - 1)))
    return;
  progress.called.emplace(tool->name);
  progress.last_calls = {call_of(*tool)};
  progress.has_just_called = true;
}

}  // namespace

ModelProgress::ModelProgress(const Conversation& conversation, const ModelMemory& memory, int call) {
  std::span<const Item> items = conversation.items;
  if (const ModelProgress* earlier = kept_progress(conversation, memory)) {
    *this = *earlier;
    // All up to the results is known already.
    const auto latest = std::find_if(items.rbegin(), items.rend(), is_models);
    if (conversation.previous.empty()) items = {latest.base(), items.end()};
  } else {
    const bool has_prompt = !items.empty() && items.front().kind == Item::Kind::prompt;
    opening = mix(has_prompt ? digest(as_json(*items.front().content)) : 0, call);
  }
  while (!items.empty()) {
    const Item& item = items.front();
    if (item.kind != Item::Kind::result && conversation.pairing == Conversation::Pairing::next &&
        !unanswered.empty())
      return;
    const auto rest = is_models(item) ? std::ranges::find_if_not(items, is_models) : items.begin() + 1;
    if (is_models(item)) add_turn_of({items.begin(), rest}, memory, *this);
    if (item.kind == Item::Kind::result && conversation.pairing == Conversation::Pairing::unchecked &&
        unanswered.empty() && !has_just_called)
      assume_call(conversation, memory, *this);
    if (item.kind == Item::Kind::result) add_result_to(item, *this);
    was_prompted = was_prompted || item.kind == Item::Kind::prompt;
    items = {rest, items.end()};
  }
  if (conversation.is_kept_by_server) unasked.clear();
  if (conversation.pairing != Conversation::Pairing::unchecked) return;
  unanswered.clear();
  unasked.clear();
}

void ModelProgress::add_turn(std::vector<ToolCall> calls, bool is_misbehaviour) {
  ++turns;
  was_prompted = false;
  has_just_called = !is_misbehaviour && !calls.empty();
  if (is_misbehaviour) return;
  ++good_turns;
  for (const ToolCall& call : calls) called.insert(call.tool);
  if (has_just_called) last_calls = std::move(calls);
}

void ModelMemory::note(const ModelProgress& before, const Turn& turn, std::span<const std::string> call_ids,
                       const std::string& reply_id) {
  if (misbehaved.size() + kept.size() > limits::remembered_turns) *this = {};
  misbehaved.erase(before.next_place());
  if (turn.is_misbehaviour) {
    misbehaved.insert(before.next_place());
    for (const std::string& id : call_ids) misbehaved.insert(digest(id));
  }
  if (reply_id.empty()) return;
  const auto after = std::make_shared<ModelProgress>(before);
  after->add_turn(turn.calls, turn.is_misbehaviour);
  after->unanswered.assign(call_ids.begin(), call_ids.end());
  kept[reply_id] = after;
  for (const std::string& id : call_ids) kept[id] = after;
}

}  // namespace brownout
