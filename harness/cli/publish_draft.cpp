#include "harness/cli/publish_draft.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "harness/cli/console.hpp"
#include "reports/overview.hpp"

namespace brownout {
namespace {

void say(const std::string& line) { print(stdout, escape_terminal(line) + "\n"); }

void say_each(std::string_view lead, const std::vector<std::string>& notes) {
  constexpr std::size_t most_named = 100;
  for (const auto& note : first_of(notes, most_named)) say(fmt::format("{}: {}", lead, note));
  if (notes.size() > most_named) say(fmt::format("{}: {} more", lead, notes.size() - most_named));
}

}  // namespace

void publish_draft(const Draft& draft, const std::string& file, OnInterrupt on_interrupt) {
  std::size_t routes = 0;
  std::size_t guesses = 0;
  std::vector<std::string> reads;
  for (const auto& upstream : draft.upstreams) {
    routes += upstream.routes.size();
    for (const DraftRoute& route : upstream.routes) {
      guesses += route.effect || route.is_taken_for_read || !route.undoes.empty() ? 1 : 0;
      if (route.is_taken_for_read)
        reads.push_back(fmt::format("{} {} ({})", route.method, route.path, route.name));
    }
  }
  say_each("Left out", draft.left_out);
  say_each("Changed", draft.changed);
  say_each("Taken for a read by its name", reads);
  if (routes == 0) throw BadInput(fmt::format("there is no route to write, so {} was left alone", file));
  write_draft(draft, file, on_interrupt);
  say(fmt::format("Wrote {}: {} of {}.", file, counted(routes, "route"),
                  counted(draft.upstreams.size(), "upstream")));
  if (guesses > 0)
    say(fmt::format("Whether a route writes or undoes is a guess, and is marked so on {}.",
                    counted(guesses, "route")));
  say(fmt::format("Next: brownout audit --scenario {}{}", escape(file, Escaping::shell),
                  draft.command.empty() ? " -- COMMAND" : ""));
}

}  // namespace brownout
