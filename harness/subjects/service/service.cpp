#include <map>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "harness/subjects/service/service_call.hpp"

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
        marks_(marks_of(spec)),
        process_(spec, context, [this] { settled(); }) {}

  void start(const std::function<void()>& ready) override {
    ready_ = ready;
    process_.start();
  }

  void call(int number, std::size_t lane, Done done) override {
    const Lookup lookup = [=, this](std::string_view name) {
      return value_for_subject(context_, lane, number, name);
    };
    for (const auto& mark : marks_) context_.upstreams.mark_call(number, expand(mark, lookup));
    process_.begin_call();
    calls_.try_emplace(number, spec_, context_, process_, lookup,
                       [this, number, done = std::move(done)](Call call) {
                         calls_.erase(number);
                         note_own_crash(call);
                         done(std::move(call));
                       });
  }

  void stop(int number) override { calls_.at(number).stop(); }
  void crash(int /*number*/, const Crash& crash) override { process_.crash(crash); }
  bool is_restarting() const override { return process_.is_unsettled(); }
  void introduce_to(ProgramSpec& program) const override { process_.introduce_to(program); }

 private:
  void settled() {
    if (ready_) std::exchange(ready_, nullptr)();
    for (auto& [number, call] : calls_) call.service_settled();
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
  std::map<int, ServiceCall> calls_;
};

}  // namespace

std::unique_ptr<Subject> service_subject(const ServiceSpec& spec, SubjectContext& context) {
  return std::make_unique<ServiceSubject>(spec, context);
}

}  // namespace brownout
