#include "harness/import/wiremock.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/json_path.hpp"
#include "core/base/read_file.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/credentials.hpp"
#include "harness/draft/guesses.hpp"
#include "harness/draft/kept_reply.hpp"
#include "harness/import/document.hpp"
#include "harness/process/interrupt.hpp"
#include "mocks/http/base64.hpp"
#include "mocks/routing/route_pattern.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

struct Stub {
  std::string name;  ///< its file, and its place there
  DraftRoute route;
  boost::json::value mapping;

  std::string_view text(std::string_view key) const { return text_in(member(mapping, key)); }
  std::int64_t priority() const {
    return member(mapping, "priority").is_int64() ? member(mapping, "priority").get_int64() : 5;
  }
};

std::vector<fs::path> mapping_files(const fs::path& source) {
  constexpr std::size_t most_files = 20'000;
  if (!is_directory(source)) return {source};
  std::vector<fs::path> files;
  for (const auto& entry :
       fs::recursive_directory_iterator(is_directory(source / "mappings") ? source / "mappings" : source)) {
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (entry.is_regular_file() && !is_hidden && iequals(entry.path().extension().string(), ".json"))
      files.push_back(entry.path());
    if (files.size() > most_files)
      throw BadInput(fmt::format("{} has over {} mappings", source.string(), most_files));
  }
  if (files.empty())
    throw BadInput(
        fmt::format("{} is a folder, but has no .json files, as WireMock's `mappings` has", source.string()));
  std::ranges::sort(files);
  return files;
}

/// It lies beside `mappings`. A name that leads out of it is refused, as WireMock does.
std::string body_file(const fs::path& mapping, std::string_view name) {
  constexpr std::size_t most_bytes = 128 << 20;
  fs::path folder = fs::weakly_canonical(fs::absolute(mapping)).parent_path();
  while (!is_directory(folder / "__files") && folder.has_relative_path()) folder = folder.parent_path();
  folder = fs::weakly_canonical(folder / "__files");
  std::error_code ignored;
  const fs::path file = fs::weakly_canonical(folder / fs::path(name).relative_path(), ignored);
  if (!file.string().starts_with((folder / "").string()) || !is_regular_file(file, ignored))
    throw std::invalid_argument(fmt::format("its body {} is no file in __files", clip(name, 200)));
  try {
    return read_file(file, most_bytes);
  } catch (const BadInput& error) {
    throw std::invalid_argument(fmt::format("its body {} cannot be read: {}", clip(name, 200), error.what()));
  }
}

/// Throws std::invalid_argument.
Reply reply_of_stub(const boost::json::value& response, const fs::path& file) {
  if (!member(response, "fault").is_null())
    throw std::invalid_argument("it is a fault. Write that as a [[fault]]");
  if (!member(response, "proxyBaseUrl").is_null())
    throw std::invalid_argument("it is a proxy. Give the upstream a `proxy`");
  const auto status = member(response, "status").is_null()
                          ? 200
                          : parse_json(as_text(member(response, "status"))).value_or(0);
  if (!status.is_int64() || status.get_int64() < 200 || status.get_int64() > 599)
    throw std::invalid_argument("its status is not between 200 and 599");
  Reply reply{.status = static_cast<int>(status.get_int64()),
              .body = std::string(text_in(member(response, "body")))};
  for (const auto& [name, written] : object_in(member(response, "headers"))) {
    for (const auto& value : written.is_array() ? written.get_array() : boost::json::array(1, written)) {
      if (!name.empty() && std::ranges::all_of(name, is_name_character))
        reply.headers.emplace_back(name, escape_controls(as_text(value)));
    }
  }
  if (const auto& json = member(response, "jsonBody"); !json.is_null()) {
    reply.body = as_json(json);
    add_header(reply.headers, "Content-Type", "application/json");
  } else if (const auto& encoded = member(response, "base64Body"); encoded.is_string()) {
    const auto bytes = from_base64(text_in(encoded));
    if (!bytes) throw std::invalid_argument("its base64Body is not base64");
    reply.body = *bytes;
  } else if (const auto& name = member(response, "bodyFileName"); name.is_string()) {
    reply.body = body_file(file, text_in(name));
  }
  return reply;
}

/// Of the stubs for the same requests: the steps of a scenario in their order, or else the one that WireMock
/// would choose, which has the first priority and was added last.
std::vector<const Stub*> answering_stubs(const std::vector<Stub>& alike) {
  std::vector<const Stub*> steps;
  for (std::string_view state = "Started";;) {
    const auto step =
        std::ranges::find(alike, state, [](const Stub& stub) { return stub.text("requiredScenarioState"); });
    if (step == alike.end() || std::ranges::count(steps, &*step) > 0) break;
    state = steps.emplace_back(&*step)->text("newScenarioState");
    if (state.empty()) break;
  }
  // Another request moves the scenario on, which is most likely between two of these.
  for (const Stub& stub : alike) {
    if (!stub.text("requiredScenarioState").empty() && std::ranges::count(steps, &stub) == 0)
      steps.push_back(&stub);
  }
  if (!steps.empty()) return steps;
  return {&*std::ranges::min_element(alike | std::views::reverse, {}, &Stub::priority)};
}

/// Whether the first takes every request that the second does.
bool covers(const RoutePattern& wide, const RoutePattern& narrow) {
  using Kind = RoutePattern::Kind;
  const auto takes = [](const RoutePattern::Segment& own, const RoutePattern::Segment& other) {
    return own.kind == Kind::literal ? other.kind == Kind::literal && own.text == other.text
                                     : own.kind == Kind::parameter && other.kind != Kind::rest &&
                                           (own.frame == other.frame || own.frame.value_in(other.text));
  };
  const auto [own, other] = std::ranges::mismatch(wide.segments, narrow.segments, takes);
  return (wide.method == "*" || wide.method == narrow.method) &&
         (own == wide.segments.end() ? other == narrow.segments.end() : own->kind == Kind::rest);
}

/// Here the more exact route answers, whatever its priority was.
void note_lost_priorities(const std::vector<const Stub*>& stubs, std::vector<std::string>& notes) {
  std::multimap<std::int64_t, std::pair<const Stub*, RoutePattern>> by_priority;
  for (const Stub* stub : stubs)
    by_priority.emplace(stub->priority(), std::pair(stub, stub->route.pattern()));
  for (const auto& [priority, own] : by_priority) {
    const auto end = by_priority.lower_bound(priority);
    const auto first = std::find_if(by_priority.begin(), end, [&, &pattern = own.second](const auto& other) {
      return other.second.first->route.match.empty() && covers(other.second.second, pattern);
    });
    if (first != end)
      notes.push_back(fmt::format("{} is more exact than {}, and so goes first in spite of its priority",
                                  own.first->name, first->second.first->name));
  }
}

class StubReader {
 public:
  void read_file_of(const fs::path& file, const std::string& name) {
    const boost::json::value document = load_document(file);
    const bool has_several = member(document, "mappings").is_array();
    for (std::size_t number = 0; const auto& mapping : has_several ? array_in(member(document, "mappings"))
                                                                   : boost::json::array(1, document)) {
      const std::string place = has_several ? fmt::format("mapping {} of {}", ++number, name) : name;
      try {
        add(mapping, file, place);
      } catch (const std::invalid_argument& why) {
        draft_.left_out.push_back(fmt::format("{}: {}", place, why.what()));
      }
    }
  }

  Draft finish() {
    std::vector<const Stub*> kept;
    for (const auto& alike : groups_) {
      const auto chosen = answering_stubs(alike);
      kept.push_back(chosen.front());
      DraftRoute route = chosen.front()->route;
      for (const Stub* later : chosen | std::views::drop(1))
        route.replies.push_back(later->route.replies.front());
      for (const Stub& stub : alike) {
        if (std::ranges::count(chosen, &stub) == 0)
          draft_.left_out.push_back(
              fmt::format("{}: {} takes the same requests", stub.name, chosen.front()->name));
      }
      if (chosen.size() > 1)
        draft_.changed.push_back(fmt::format("{}, whose scenario is now {} in turn", chosen.front()->name,
                                             counted(chosen.size(), "answer")));
      guess_effect(route, std::ranges::any_of(route.replies, tells_of_write));
      draft_.upstream_for("").routes.push_back(std::move(route));
    }
    note_lost_priorities(kept, draft_.changed);
    for (DraftUpstream& upstream : draft_.upstreams) finish_routes(upstream);
    for (auto* notes : {&draft_.left_out, &draft_.changed}) {
      for (auto& note : *notes) note = Secrets().scrub(note);
    }
    return std::move(draft_);
  }

 private:
  void add(const boost::json::value& mapping, const fs::path& file, const std::string& name) {
    const auto& response = member(mapping, "response");
    if (!member(mapping, "request").is_object())
      throw std::invalid_argument("it has no `request`, so it is no mapping");
    const Reply real = reply_of_stub(response, file);
    Stub stub{name,
              route_for_stub(member(mapping, "request"),
                             [&](const std::string& what) {
                               draft_.changed.push_back(
                                   fmt::format("{} takes more requests, without {}", name, what));
                             }),
              mapping};
    stub.mapping.get_object().erase("response");
    stub.route.comment = Secrets().scrub(stub.text("name"));
    Secrets secrets;
    exempt_unclear_names(secrets, parse_json(real.body).value_or(nullptr));
    DraftReply& reply = stub.route.replies.emplace_back(kept_reply(real, stub.route.method, secrets));
    if (reply.body != real.body) draft_.changed.push_back(note_on_credentials(name, real));
    if (const auto* delay = member(response, "fixedDelayMilliseconds").if_int64())
      reply.latency = std::chrono::milliseconds(std::clamp<std::int64_t>(*delay, 0, 86'400'000));
    for (const auto& [owner, key] :
         {std::pair{&response, "transformers"}, std::pair{&response, "delayDistribution"},
          std::pair{&response, "chunkedDribbleDelay"}, std::pair{&mapping, "serveEventListeners"},
          std::pair{&mapping, "postServeActions"}}) {
      if (!member(*owner, key).is_null())
        draft_.changed.push_back(fmt::format("{} answers without its `{}`", name, key));
    }
    const auto requests = stub.route.pattern().shape() + as_json(stub.route.match);
    const auto [group, is_new] = group_of_.emplace(requests, groups_.size());
    (is_new ? groups_.emplace_back() : groups_[group->second]).push_back(std::move(stub));
  }

  Draft draft_{.origin = "imported from WireMock's mappings"};
  std::vector<std::vector<Stub>> groups_;
  std::map<std::string, std::size_t> group_of_;
};

}  // namespace

Draft import_wiremock(const fs::path& source) try {
  StubReader reader;
  for (const fs::path& file : mapping_files(source)) {
    stop_if_interrupted();
    reader.read_file_of(file, (file == source ? file.filename() : file.lexically_relative(source)).string());
  }
  return reader.finish();
} catch (const fs::filesystem_error& error) {
  throw BadInput(fmt::format("cannot read {}: {}", error.path1().string(), error.code().message()));
}

}  // namespace brownout
