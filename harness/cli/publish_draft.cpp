#include "harness/cli/publish_draft.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "harness/cli/console.hpp"
#include "harness/draft/draft_files.hpp"
#include "reports/overview.hpp"

namespace brownout {

void publish_draft(const Draft& draft, const std::string& file) {
  constexpr std::size_t most_named = 100;
  const auto say = [](const std::string& line) { print(stdout, escape_terminal(line) + "\n"); };
  for (const auto& note : first_of(draft.left_out, most_named)) say("Left out: " + note);
  if (draft.left_out.size() > most_named)
    say(fmt::format("Left out: {} more", draft.left_out.size() - most_named));
  std::size_t routes = 0;
  std::size_t guesses = 0;
  for (const auto& upstream : draft.upstreams) {
    routes += upstream.routes.size();
    guesses += std::ranges::count_if(
        upstream.routes, [](const DraftRoute& route) { return route.effect || !route.undoes.empty(); });
  }
  if (routes == 0) throw BadInput(fmt::format("there is no route to write, so {} was left alone", file));
  write_draft(draft, file);
  say(fmt::format("Wrote {}: {} of {}.", file, counted(routes, "route"),
                  counted(draft.upstreams.size(), "upstream")));
  if (guesses > 0)
    say(fmt::format("Whether a route writes or undoes is a guess, and is marked so on {}.",
                    counted(guesses, "route")));
  say(fmt::format("Next: brownout audit --scenario {}{}", escape(file, Escaping::shell),
                  draft.command.empty() ? " -- COMMAND" : ""));
}

}  // namespace brownout
