#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/scenario/sections/sections.hpp"

namespace brownout {
namespace {

std::optional<ServiceRequest> read_service_request(Table& table, std::string_view key) {
  const auto text = table.pattern(key);
  if (!text) return std::nullopt;
  const auto line = trimmed(*text);
  const auto space = std::min(line.find(' '), line.size());
  ServiceRequest request{upper(line.substr(0, space)), std::string(trimmed(line.substr(space)))};
  const auto blank = [](unsigned char c) { return c <= ' '; };
  const bool is_link = key == "poll" && request.target.starts_with("{{reply.");
  if ((!request.target.starts_with('/') && !is_link) || std::ranges::any_of(request.target, blank)) {
    table.report_error(key, fmt::format("`{}` is not a method and a path", key),
                       R"(write one like "GET /health")");
  }
  return request;
}

void read_poll(Table& table, const Placeholders& allowed, ServiceSpec& service) {
  Placeholders with_reply = allowed;
  with_reply.emplace_back("reply.");
  table.allow(&with_reply);
  service.poll = read_service_request(table, "poll");
  table.allow(&allowed);
  service.succeeded_when = read_sought_texts(table, "succeeded_when");
  service.failed_when = read_sought_texts(table, "failed_when");
  if (table.has("succeeded_when") && !table.has("poll"))
    table.report_error("succeeded_when", "`succeeded_when` is for the reply to `poll`",
                       R"(add poll = "GET /orders/{{reply.id}}")");
  for (const auto& [key, texts] :
       {std::pair{"succeeded_when", &service.succeeded_when}, {"failed_when", &service.failed_when}}) {
    if (!service.poll || !texts->empty()) continue;
    table.report_error(table.has(key) ? key : "poll", fmt::format("polling needs a text in `{}`", key),
                       R"(say how the work ends, as in succeeded_when = "done" and failed_when = "failed")");
  }
  if (std::ranges::find_first_of(service.failed_when, service.succeeded_when) != service.failed_when.end())
    table.report_error("failed_when", "this is the text of `succeeded_when`", "give each end its own");
}

CallSpec read_named_call(Table& table, const std::vector<CallSpec>& earlier) {
  table.at_most_one_of({"json", "body"});
  CallSpec call{.name = table.text("name").value_or(std::to_string(earlier.size() + 1)),
                .request = read_service_request(table, "request").value_or(ServiceRequest{}),
                .body = (table.has("json") ? table.json("json") : table.pattern("body")).value_or(""),
                .is_json = table.has("json"),
                .headers = table.headers(),
                .is_at_least_once = choice_or(table, "delivery", {"once", "at_least_once"}, false)};
  if (!table.has("request"))
    table.report_error("request", "this call has no `request`", R"(add request = "POST /events")");
  if (!is_name(call.name))
    table.report_error("name", "this cannot be a name", "use letters, digits, _ and -");
  if (std::ranges::count(earlier, call.name, &CallSpec::name) > 0)
    table.report_error("name", fmt::format(R"(there is already a call "{}")", call.name),
                       "choose another name");
  return call;
}

std::vector<CallSpec> read_calls(Table& top, Table& subject, const Placeholders& allowed) {
  constexpr std::size_t most_calls = 100;
  std::vector<CallSpec> calls;
  for (const Node* entry : top.items("call")) {
    top.within(*entry, "a call", [&](Table& table) {
      table.allow(&allowed);
      calls.push_back(read_named_call(table, calls));
    });
  }
  if (calls.size() > most_calls)
    top.report_error("call", "there are more than 100 calls", "to repeat them, set load.calls");
  for (const auto* key : {"call", "json"}) {
    if (subject.has(key) && !calls.empty())
      subject.report_error(key, "this service has [[call]] tables as well", "write this as one of them");
  }
  if (!calls.empty()) return calls;
  if (!subject.has("call"))
    subject.report_error("service", "nothing says how to call this service",
                         R"(add call = "POST /checkout")");
  return {{.request = read_service_request(subject, "call").value_or(ServiceRequest{}),
           .body = subject.json("json").value_or(""),
           .is_json = subject.has("json")}};
}

/// Each has the service's environment under its own.
std::vector<ProcessSpec> read_processes(Table& top, const ProgramSpec& service, bool has_cwd,
                                        const Placeholders& allowed) {
  constexpr int most_processes = 64;
  std::vector<ProcessSpec> processes;
  int all = 0;
  each_named(top, top.find("process"), "[process]", [&](const Node& entry) {
    top.within(entry, "a process", [&](Table& table) {
      table.allow(&allowed);
      ProgramSpec program{.command = read_command(table, "command").value_or(CommandLine{}),
                          .env = service.env,
                          .cwd = has_cwd ? service.cwd : entry.resolve("")};
      std::ranges::move(table.pattern_pairs("env"), std::back_inserter(program.env));
      if (!table.has("command"))
        table.report_error("command", "this process has no `command`",
                           R"(add command = ["python3", "worker.py"])");
      processes.push_back(
          {entry.key, std::move(program), table.count("count", 1, most_processes).value_or(1)});
      all += processes.back().count;
      if (all > most_processes) table.report_error("count", "there are more than 64 processes", "run fewer");
    });
  });
  return processes;
}

}  // namespace

std::vector<std::string> read_sought_texts(Table& table, std::string_view key) {
  std::vector<std::string> texts = table.texts(key);
  std::erase(texts, "");
  return texts;
}

ServiceSpec read_service(Table& top, Table& table, ProgramSpec program, const Placeholders& allowed) {
  ServiceSpec service{.program = std::move(program),
                      .ready = read_service_request(table, "ready"),
                      .calls = read_calls(top, table, allowed),
                      .headers = table.headers(),
                      .parallel = table.flag("parallel")};
  service.ready_within = table.length("ready_within").value_or(service.ready_within);
  read_poll(table, allowed, service);
  service.processes = read_processes(top, service.program, table.has("cwd"), allowed);
  // Whatever supervises the workers supervises it too.
  if (!service.processes.empty() && !table.has("restart")) service.program.restart = true;
  return service;
}

}  // namespace brownout
