#include <arpa/inet.h>
#include <sys/socket.h>

#include <map>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/strings.hpp"
#include "harness/subjects/launcher.hpp"
#include "mocks/http/v1/fetch.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// A bare connect, since a request to a service without `ready` might set it to work.
bool is_listening(std::uint16_t port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  const timeval patience{.tv_usec = 100'000};
  setsockopt(probe.number(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

void collect_strings(const boost::json::value& value, std::vector<std::string>& out) {
  if (value.is_string()) out.emplace_back(value.get_string());
  if (value.is_array()) {
    for (const auto& element : value.get_array()) collect_strings(element, out);
  } else if (value.is_object()) {
    for (const auto& field : value.get_object()) collect_strings(field.value(), out);
  }
}

/// The values of the request that differ from call to call. One that comes back as a `ref` names its call.
std::vector<std::string> marks_of(const ServiceSpec& spec) {
  std::vector<std::string> values;
  if (spec.json) collect_strings(parse_json(*spec.json).value(), values);
  for (const auto& [name, value] : spec.headers) values.push_back(value);
  const std::string_view target = spec.call.target;
  const auto query = std::min(target.find('?'), target.size());
  values.emplace_back(path_ending(target));
  for (const auto segment : split(target.substr(0, query), '/')) values.emplace_back(segment);
  for (const auto& [name, value] : parse_query(target.substr(std::min(query + 1, target.size()))))
    values.push_back(value);
  std::erase_if(values,
                [](const auto& value) { return std::ranges::count(placeholders(value), "call") == 0; });
  return values;
}

class ServiceSubject final : public Subject {
 public:
  ServiceSubject(const ServiceSpec& spec, SubjectContext& context)
      : spec_(spec),
        context_(context),
        launcher_(context),
        marks_(marks_of(spec)),
        next_probe_(context.clock),
        deadline_(context.clock) {
    const auto port = context.network.listen({}, [](auto) {})->port();
    origin_ = {.address = {.port = port}, .authority = authority_of({.port = port})};
  }

  void start(const std::function<void()>& ready) override {
    ready_ = ready;
    ProgramSpec program = spec_.program;
    const auto port = std::to_string(origin_.address.port);
    const Lookup own_port = [&](std::string_view name) {
      return name == "port" ? std::optional(port) : std::nullopt;
    };
    for (auto& word : program.command.words) word = expand(word, own_port);
    for (auto& [name, value] : program.env) value = expand(value, own_port);
    program.env.emplace_back("PORT", port);
    context_.clock.allow(origin_.address.port);
    process_.emplace(context_.io, &context_.clock, launcher_.launch(program, 0, 0),
                     [this](const Exit& exit) { died(exit); });
    deadline_.set(context_.clock.now() + spec_.ready_within, [this] {
      give_up(fmt::format("was not ready within {}: {}", format_duration(spec_.ready_within), not_ready_));
    });
    probe_later();
  }

  void call(int number, std::size_t lane, Done done) override {
    const Lookup lookup = [&](std::string_view name) {
      return context_.upstreams.value_of(lane, number, name);
    };
    for (const auto& mark : marks_) context_.upstreams.mark_call(number, expand(mark, lookup));
    Request request{.head = {.method = spec_.call.method, .target = expand(spec_.call.target, lookup)},
                    .body = expand(spec_.json.value_or(""), lookup, Escaping::json)};
    if (spec_.json) request.head.headers.emplace_back("Content-Type", "application/json");
    for (const auto& [name, value] : spec_.headers)
      set_header(request.head.headers, name, expand(value, lookup, Escaping::header));
    auto search_texts = context_.search_texts;
    search_texts.push_back(spec_.program.degraded_when);
    Pending& pending =
        calls_.try_emplace(number, context_.clock, std::move(search_texts), std::move(done)).first->second;
    pending.fetch.emplace(context_.network, origin_, nullptr, request,
                          Fetch::Handlers{[&pending](Head& head) { pending.status = head.status; },
                                          [&pending](std::string_view piece) { pending.body.add(piece); },
                                          [this, number](FetchError error, std::string_view why) {
                                            answered(number, error, why);
                                          }});
  }

  void stop(int number) override {
    Pending& pending = calls_.at(number);
    pending.fetch.reset();
    pending.later.set(context_.clock.now(), [this, number] { conclude(number, "no reply came"); });
  }

 private:
  struct Pending {
    Pending(Clock& clock, std::vector<std::string> search_texts, Done when_done)
        : body(std::move(search_texts)), done(std::move(when_done)), later(clock) {}

    Output body;
    Done done;
    Alarm later;
    std::optional<Fetch> fetch;
    int status = 0;
  };

  void probe_later() {
    pause_ = std::min<Duration>(pause_ * 5 / 4, 250ms);
    next_probe_.set(context_.clock.now() + pause_, [this] { probe(); });
  }

  void probe() {
    if (!is_listening(origin_.address.port)) return probe_later();
    if (!spec_.ready) return become_ready();
    const auto asked = spec_.ready->method + " " + spec_.ready->target;
    not_ready_ = asked + " got no reply";
    const auto status = std::make_shared<int>(0);
    probe_.emplace(context_.network, origin_, nullptr,
                   Request{.head = {spec_.ready->method, spec_.ready->target}},
                   Fetch::Handlers{[status](Head& head) { *status = head.status; }, [](std::string_view) {},
                                   [this, status, asked](FetchError, std::string_view) {
                                     if (*status / 100 == 2) return become_ready();
                                     if (*status != 0) not_ready_ = fmt::format("{} got {}", asked, *status);
                                     probe_later();
                                   }});
  }

  void become_ready() {
    deadline_.cancel();
    std::exchange(ready_, nullptr)();
  }

  std::string with_output(const std::string& why) const {
    const std::string output(trimmed(process_->output().text()));
    return fmt::format("the service {}{}{}", why, output.empty() ? "" : ". Its output:\n", output);
  }

  [[noreturn]] void give_up(const std::string& why) const { throw SubjectError(with_output(why)); }

  /// Whoever took the port may have let go of it since, or may have been taken for the service.
  bool lost_its_port() const {
    if (is_listening(origin_.address.port)) return true;
    const std::string output = lower(process_->output().text());
    const bool has_worked = context_.upstreams.last_activity() != Duration::zero();
    return !has_worked && (output.find("already in use") != std::string::npos ||
                           output.find("eaddrinuse") != std::string::npos);
  }

  void died(const Exit& exit) {
    if (!exit.not_started.empty()) throw SubjectError(exit.not_started);
    if (lost_its_port() && !context_.upstreams.wrote_for_real())
      throw PortTaken(
          with_output(fmt::format("ended ({}), and a port that it needs is in use", exit.describe())));
    if (ready_) give_up(fmt::format("ended before it was ready ({})", exit.describe()));
    death_ = fmt::format("the service ended ({})", exit.describe());
  }

  void answered(int number, FetchError error, std::string_view why) {
    if (error == FetchError::none) return conclude(number, "");
    // A service that has died closes its connections a moment before its end is reported.
    const auto grace = death_.empty() ? 250ms : 0ms;
    calls_.at(number).later.set(context_.clock.now() + grace,
                                [this, number, problem = std::string(why)] { conclude(number, problem); });
  }

  void conclude(int number, const std::string& problem) {
    const auto entry = calls_.extract(number);
    const Pending& pending = entry.mapped();
    Call call{.detail = problem.empty() ? fmt::format("HTTP {}", pending.status) : problem,
              .output = pending.body.text(),
              .found = pending.body.found(),
              .accepted = problem.empty() && pending.status == 202,
              .printed = {pending.body.result()}};
    if (problem.empty() && pending.status / 100 == 2) {
      call.outcome = pending.body.has(spec_.program.degraded_when) ? Outcome::degraded : Outcome::success;
    }
    const bool dead = !problem.empty() && !death_.empty();
    const bool complained = !crash_told_ && process_->output().has(spec_.program.crashed_when);
    if (dead || complained) {
      call.ending = CallEnding::crashed;
      call.detail = dead ? death_ : fmt::format(R"(the service wrote "{}")", spec_.program.crashed_when);
      if (!std::exchange(crash_told_, true)) call.output += process_->output().text();
    }
    pending.done(std::move(call));
  }

  const ServiceSpec& spec_;
  SubjectContext& context_;
  Launcher launcher_;
  std::vector<std::string> marks_;
  Origin origin_;
  std::function<void()> ready_;
  std::string not_ready_ = "nothing listens on 127.0.0.1 at the port that PORT names";
  std::string death_;
  Duration pause_ = 4ms;
  bool crash_told_ = false;
  Alarm next_probe_;
  Alarm deadline_;
  std::optional<Process> process_;
  std::optional<Fetch> probe_;
  std::map<int, Pending> calls_;
};

}  // namespace

std::unique_ptr<Subject> service_subject(const ServiceSpec& spec, SubjectContext& context) {
  return std::make_unique<ServiceSubject>(spec, context);
}

}  // namespace brownout
