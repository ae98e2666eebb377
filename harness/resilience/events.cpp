#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <ostream>
#include <string_view>

#include <brownout/resilience/detail/callable.hpp>
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/events.hpp>
#include <fmt/format.h>

namespace brownout::resilience {
namespace {

/// The length of the well-formed UTF-8 sequence of two or more bytes that starts `text`, or 0.
std::size_t sequence_length(std::string_view text) {
  const auto byte = [text](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  const unsigned lead = byte(0);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  // The second byte's range rules out overlong forms, surrogates, and anything past U+10FFFF.
  const unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  for (std::size_t index = 2; index < length; ++index) {
    if ((byte(index) & 0xc0) != 0x80) return 0;
  }
  return length;
}

void append_string(std::string& json, std::string_view text) {
  json += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t length = byte < 0x80 ? 1 : sequence_length(text);
    if (byte == '"' || byte == '\\') json += '\\';
    if (length == 0) {
      json += "\\ufffd";
    } else if (byte < 0x20 || byte == 0x7f) {
      json += fmt::format("\\u{:04x}", byte);
    } else {
      json += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  json += '"';
}

void append_member(std::string& json, std::string_view name, std::string_view value) {
  if (value.empty()) return;
  json.append(",\"").append(name).append("\":");
  append_string(json, value);
}

std::string timestamp(Date date) {
  using namespace std::chrono;
  const sys_days day = floor<days>(date);
  const year_month_day calendar(day);
  const hh_mm_ss time(floor<milliseconds>(date - day));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(calendar.year()),
                     static_cast<unsigned>(calendar.month()), static_cast<unsigned>(calendar.day()),
                     time.hours().count(), time.minutes().count(), time.seconds().count(),
                     time.subseconds().count());
}

std::string class_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (...) {
    const char* mangled = abi::__cxa_current_exception_type()->name();
    const std::unique_ptr<char, void (*)(void*)> plain(
        abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
    return plain ? plain.get() : mangled;
  }
}

}  // namespace

std::string to_json(const Event& event) {
  std::string json;
  json.reserve(256);
  json.append(R"({"time":")").append(timestamp(event.time)).append("\"");
  append_member(json, "component", event.component);
  append_member(json, "action", event.action);
  append_member(json, "name", event.name);
  if (event.attempt != 0) json += fmt::format(",\"attempt\":{}", event.attempt);
  append_member(json, "error_type", event.error_type);
  append_member(json, "error_message", event.error_message);
  append_member(json, "exception", event.exception);
  if (event.wait) {
    json += fmt::format(",\"wait_ms\":{}", std::chrono::duration<double, std::milli>(*event.wait).count());
  }
  append_member(json, "detail", event.detail);
  append_member(json, "inputs", event.inputs);
  std::string_view before = R"(,"context":{)";
  for (const auto& [name, value] : event.context) {
    json += std::exchange(before, ",");
    append_string(json, name);
    json += ':';
    append_string(json, value);
  }
  json += event.context.empty() ? "}" : "}}";
  return json;
}

Sink json_lines(std::ostream& stream) {
  return [&stream, mutex = std::make_shared<std::mutex>()](const Event& event) {
    const std::string line = to_json(event) + '\n';
    const std::lock_guard lock(*mutex);
    stream << line << std::flush;
  };
}

void detail::emit(const Context& context, const Note& note) {
  if (!context.sink) return;
  context.sink({.time = clock_of(context).date(),
                .component = std::string(note.component),
                .action = std::string(note.action),
                .name = std::string(note.name),
                .attempt = note.attempt,
                .error_type = note.error ? note.error->type : "",
                .error_message = note.error ? note.error->message : "",
                .wait = note.wait,
                .detail = std::string(note.detail),
                .inputs = context.inputs,
                .context = context.labels,
                .exception = note.error && note.error->cause ? class_of(note.error->cause) : ""});
}

struct detail::SinkGuard::Caught {
  std::mutex mutex;
  std::exception_ptr first;
};

detail::SinkGuard::SinkGuard(Context& context) {
  if (!context.sink) return;
  caught_ = std::make_shared<Caught>();
  context.sink = [sink = std::move(context.sink), held = caught_](const Event& event) {
    try {
      sink(event);
    } catch (...) {
      const std::exception_ptr exception = caught();
      const std::lock_guard lock(held->mutex);
      if (!held->first) held->first = exception;
    }
  };
}

std::exception_ptr detail::SinkGuard::thrown() const {
  if (!caught_) return nullptr;
  const std::lock_guard lock(caught_->mutex);
  return caught_->first;
}

}  // namespace brownout::resilience
