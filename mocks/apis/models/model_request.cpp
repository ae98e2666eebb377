#include "mocks/apis/models/model_request.hpp"

#include <algorithm>

#include "core/base/schema_sample.hpp"
#include "mocks/apis/models/completion.hpp"

namespace brownout {
namespace {

const Conversation::Tool* next_tool(const Conversation& conversation, const ModelProgress& progress) {
  const auto& tools = conversation.tools;
  if (tools.empty() || conversation.choice == Conversation::Choice::no_tool) return nullptr;
  const auto next = std::ranges::find_if(tools, [&](const Conversation::Tool& tool) {
    return conversation.demanded_tool.empty() ? !progress.called.contains(tool.name)
                                              : tool.name == conversation.demanded_tool;
  });
  if (next != tools.end()) return &*next;
  // Frameworks that allow no text put the tool for the final answer last.
  return conversation.choice == Conversation::Choice::some_tool ? &tools.back() : nullptr;
}

/// Bedrock has it as text.
boost::json::value answer_schema_of(const Conversation& conversation) {
  const auto* schema = conversation.answer_schema;
  return schema ? parse_json(text_in(*schema)).value_or(*schema) : nullptr;
}

/// Calls the first tool that it has not called yet, and otherwise answers.
Turn reaction_to(const Conversation& conversation, const ModelProgress& progress) {
  Turn turn;
  if (const auto* tool = next_tool(conversation, progress)) {
    turn.calls = {call_of(*tool)};
  } else if (const auto schema = answer_schema_of(conversation); schema.is_object()) {
    const auto answer = sample_value(schema);
    turn.text = conversation.wants_bare_word ? as_text(answer) : as_json(answer);
  } else if (conversation.wants_json) {
    turn.text = as_json(boost::json::object{{"answer", turn.text}});
  }
  return turn;
}

/// By that word, or by a sentence such as "use this if the first fails".
bool speaks_of_fallback(std::string_view words) {
  const auto first_of = [](std::string_view text, std::initializer_list<std::string_view> sought) {
    std::size_t first = std::string_view::npos;
    for (const auto word : sought) first = std::min(first, text.find(word));
    return first;
  };
  const std::string text = " " + lower(words);
  return first_of(text, {"fallback", "fall back", "as a backup"}) != std::string::npos ||
         std::ranges::any_of(split(text, '.'), [&](std::string_view sentence) {
           sentence.remove_prefix(
               std::min(first_of(sentence, {" if ", " when ", " whether ", " in case "}), sentence.size()));
           return first_of(sentence, {" fail", " unavailable", " is down"}) != std::string_view::npos;
         });
}

}  // namespace

ModelRequest::ModelRequest(const ApiRequest& request)
    : request_(request),
      api_(dynamic_cast<const ModelApi&>(*request.parsed.api())),
      conversation_(request.parsed.json() ? api_.read_conversation(*request.parsed.json()) : Conversation{}),
      progress_(conversation_, request.memory.model, request.call),
      good_turn_(reaction_to(conversation_, progress_)) {}

void ModelRequest::follow_script(Turn scripted) { good_turn_ = std::move(scripted); }

const Conversation::Tool* ModelRequest::tool_named(std::string_view name) const {
  const auto found = std::ranges::find(conversation_.tools, name, &Conversation::Tool::name);
  return found == conversation_.tools.end() ? nullptr : &*found;
}

std::string ModelRequest::needed_argument(const ToolCall& call) const {
  if (const auto* tool = tool_named(call.tool)) {
    const auto& required = array_in(member(*tool->schema, "required"));
    return required.empty() ? "" : std::string(text_in(required.front()));
  }
  const auto arguments = parse_json(call.arguments).value_or(nullptr);
  return object_in(arguments).empty() ? "" : std::string(object_in(arguments).begin()->key());
}

ModelTurn ModelRequest::facts_of(const Turn& said) const {
  const auto& tools = conversation_.tools;
  const bool must_call = conversation_.choice == Conversation::Choice::some_tool;
  ModelTurn facts{.has_filter = api_.has_filter(),
                  .may_choose_tool = !tools.empty() && conversation_.demanded_tool.empty() &&
                                     conversation_.choice != Conversation::Choice::no_tool &&
                                     (!must_call || tools.size() > 1),
                  .sends_arguments_as_text = api_.sends_arguments_as_text(request_.parsed),
                  .is_last = said.calls.empty()};
  if (said.calls.empty()) return facts;
  const ToolCall& call = said.calls.front();
  const Conversation::Tool* tool = tool_named(call.tool);
  facts.tool = call.tool;
  facts.repeats_call = !progress_.was_prompted && progress_.called.contains(call.tool);
  // In a pipeline, the stage that has only this tool is told when to use it.
  facts.calls_fallback = speaks_of_fallback(call.tool) || (tool && speaks_of_fallback(tool->description)) ||
                         (tools.size() == 1 && speaks_of_fallback(conversation_.instructions));
  facts.needs_arguments = tool && !needed_argument(call).empty();
  facts.is_last = must_call && tool && tool == &tools.back();
  return facts;
}

Reply ModelRequest::reply_with(const Turn& said) const {
  const Completion completion(said, request_.parsed, request_.id, api_.call_prefix(),
                              api_.may_stream(request_.parsed));
  std::vector<std::string> call_ids;
  for (const Completion::Part& part : completion.parts) {
    if (part.is_call()) call_ids.push_back(part.id);
  }
  request_.memory.model.note(progress_, said, call_ids, api_.kept_id(completion));
  return api_.say(completion);
}

}  // namespace brownout
