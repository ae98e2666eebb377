#include <list>
#include <map>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "harness/subjects/service/service_call.hpp"
#include "harness/subjects/service/worker.hpp"

namespace brownout {
namespace {

void collect_strings(const boost::json::value& value, std::vector<std::string>& out) {
  if (value.is_string()) out.emplace_back(value.get_string());
  if (value.is_array()) {
    for (const auto& element : value.get_array()) collect_strings(element, out);
  } else if (value.is_object()) {
    for (const auto& field : value.get_object()) collect_strings(field.value(), out);
  }
}

/// The values of the request that differ from call to call. One that comes back as a `ref` names its call.
void add_marks(const CallSpec& call, const Pairs& shared_headers, std::vector<std::string>& values) {
  if (call.is_json) collect_strings(parse_json(call.body).value(), values);
  for (const Pairs* headers : {&shared_headers, &call.headers}) {
    for (const auto& [name, value] : *headers) values.push_back(value);
  }
  const std::string_view target = call.request.target;
  const auto query = std::min(target.find('?'), target.size());
  values.emplace_back(path_ending(target));
  for (const auto segment : split(target.substr(0, query), '/')) values.emplace_back(segment);
  for (const auto& [name, value] : parse_query(target.substr(std::min(query + 1, target.size()))))
    values.push_back(value);
  std::erase_if(values,
                [](const auto& value) { return std::ranges::count(placeholders(value), "call") == 0; });
}

class ServiceSubject final : public Subject {
 public:
  ServiceSubject(const ServiceSpec& spec, SubjectContext& context)
      : spec_(spec), context_(context), process_(spec, context, [this] { settled(); }) {
    for (const CallSpec& call : spec.calls) add_marks(call, spec.headers, marks_);
  }

  void start(const std::function<void()>& ready) override {
    ready_ = ready;
    context_.upstreams.count_waiting_callers(0);
    process_.start();
    for (const auto& [name, program, count] : spec_.processes) {
      for (int instance = 1; instance <= count; ++instance)
        workers_.emplace_back(count == 1 ? name : fmt::format("{} {}", name, instance), program, context_,
                              process_.origin().address.port, [this] { settled(); });
    }
    if (!workers_.empty())
      context_.upstreams.tell_processes_apart(std::bind_front(&ServiceSubject::worker_with_port, this));
  }

  void call(int number, std::size_t lane, Done done) override {
    const Lookup lookup = [=, this](std::string_view name) {
      return value_for_subject(context_, lane, number, name);
    };
    for (const auto& mark : marks_) context_.upstreams.mark_call(number, expand(mark, lookup));
    process_.begin_call();
    calls_.try_emplace(number, spec_, context_, process_, number, lookup, last_poll_,
                       [this, number, earlier = crashes(), done = std::move(done)](Call call) {
                         calls_.erase(number);
                         call.crashes = crashes() - earlier;
                         note_own_crash(call);
                         done(std::move(call));
                       });
  }

  void stop(int number) override { calls_.at(number).stop(); }

  void crash(int /*number*/, const Crash& crash) override {
    const auto worker = std::ranges::find(workers_, crash.process, &Worker::name);
    if (worker == workers_.end()) return process_.crash(crash);
    ++crashes_of_workers_;
    worker->crash(crash);
  }

  bool is_restarting() const override {
    return process_.is_unsettled() || std::ranges::any_of(workers_, &Worker::is_restarting);
  }

  bool poll_again(const std::function<void()>& done) override {
    if (!last_poll_ || is_restarting()) return false;
    extra_poll_.emplace(context_, process_, *last_poll_, std::vector<std::string>{}, true,
                        [done](const auto&) { done(); });
    return true;
  }

  void introduce_to(ProgramSpec& program) const override { process_.introduce_to(program); }

 private:
  int crashes() const { return process_.crashes() + crashes_of_workers_; }

  std::string worker_with_port(std::uint16_t port) const {
    const auto found = std::ranges::find_if(workers_, [&](const Worker& one) { return one.has_port(port); });
    return found == workers_.end() ? "" : found->name();
  }

  void settled() {
    // A worker pauses within its start, as to look for others, and nothing says when that is over.
    constexpr Duration time_to_join = std::chrono::seconds{2};
    for (auto& [number, call] : calls_) call.service_settled();
    if (!ready_ || process_.is_unsettled() || !std::ranges::all_of(workers_, &Worker::is_ready)) return;
    if (workers_.empty()) return std::exchange(ready_, nullptr)();
    joining_.set(context_.clock.now() + time_to_join, std::exchange(ready_, nullptr));
  }

  /// The first call to meet it gets the service's own output.
  void note_own_crash(Call& call) {
    if (call.ending == CallEnding::finished && !crash_told_ &&
        process_.output().has(spec_.program.crashed_when)) {
      call.ending = CallEnding::crashed;
      call.detail = fmt::format(R"(the service wrote "{}")", spec_.program.crashed_when);
    }
    if (call.ending == CallEnding::crashed && !std::exchange(crash_told_, true))
      call.output += process_.output().text();
  }

  const ServiceSpec& spec_;
  SubjectContext& context_;
  std::vector<std::string> marks_;
  std::function<void()> ready_;
  bool crash_told_ = false;
  ServiceProcess process_;
  std::list<Worker> workers_;
  int crashes_of_workers_ = 0;
  Alarm joining_{context_.clock};
  std::optional<Request> last_poll_;
  std::optional<Asking> extra_poll_;
  std::map<int, ServiceCall> calls_;
};

}  // namespace

std::unique_ptr<Subject> service_subject(const ServiceSpec& spec, SubjectContext& context) {
  return std::make_unique<ServiceSubject>(spec, context);
}

}  // namespace brownout
