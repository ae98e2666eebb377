#include "harness/serve/control_bodies.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/scenario/toml/table.hpp"
#include "harness/scenario/toml/writer.hpp"

namespace brownout {
namespace {

Outcome outcome_in(const boost::json::value& body) {
  const std::string word = lower(text_in(member(body, "outcome")));
  const auto* found = std::ranges::find(outcome_names, word);
  if (found == outcome_names.end())
    throw BadInput(R"(write the body like {"outcome": "failure"}, with success, degraded or failure)");
  return static_cast<Outcome>(found - outcome_names.begin());
}

int status_in(const boost::json::value& status) {
  if (status.is_null()) return 0;
  if (!status.is_int64() || status.get_int64() < 200 || status.get_int64() > 599)
    throw BadInput("`status` is a number from 200 to 599");
  return static_cast<int>(status.get_int64());
}

}  // namespace

std::optional<std::string> run_settings_in(std::string_view body) {
  if (trimmed(body).empty()) return std::nullopt;
  const auto value = parse_json(body);
  if (!value && trimmed(body).starts_with('{')) throw BadInput("the body begins like JSON, but is not JSON");
  if (!value) return std::string(body);
  if (!value->is_object()) return toml_document({{"fault", *value}});
  boost::json::object tables;
  for (const auto& [key, table] : value->get_object()) {
    const std::string_view name = key == "faults" ? "fault" : std::string_view(key);
    if ((name != "fault" && name != "expect") || tables.contains(name))
      throw BadInput(
          R"(write the body like {"faults": [{"kind": "status", "first": 2}], "expect": {"outcome": "any"}})");
    if (name == "fault" || !table.is_null()) tables[name] = table;
  }
  return tables.empty() ? std::nullopt : std::optional(toml_document(tables));
}

Call call_in(std::string_view body, const Expectations& expect) {
  constexpr std::size_t longest_output = 64 << 10;
  const std::vector<std::string> keys{"outcome", "output", "status"};
  const auto value = parse_json(body).value_or(nullptr);
  for (const auto& field : object_in(value)) {
    const std::string key(field.key());
    if (std::ranges::count(keys, key) == 0)
      throw BadInput(fmt::format(R"(a call has no "{}": {})", clip(key, 80), suggestion(key, keys)));
  }
  Call call{.outcome = outcome_in(value), .status = status_in(member(value, "status"))};
  const auto& output = member(value, "output");
  call.status_is_untold = call.status == 0;
  call.output_is_untold = output.is_null();
  if (output.is_null()) return call;
  call.output = as_text(output);
  if (call.output.size() > longest_output) throw BadInput("`output` has at most 64 KiB");
  for (const auto* texts : {&expect.output_contains, &expect.output_lacks}) {
    std::ranges::copy_if(*texts, std::back_inserter(call.found),
                         [&](const auto& text) { return call.output.find(text) != std::string::npos; });
  }
  return call;
}

}  // namespace brownout
