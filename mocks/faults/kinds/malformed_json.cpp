#include "core/base/json_path.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

std::string cut_json(std::string_view json) {
  auto size = json.size() / 2;
  while (size > 0 && (static_cast<unsigned char>(json[size]) & 0xc0) == 0x80) --size;
  const auto half = json.substr(0, size);
  return std::string(half.empty() || parse_json(half) ? R"({"ok":tr)" : half);
}

/// In an event stream the JSON is in the events, so the first is cut and the stream stays whole.
void cut(Reply& reply) {
  constexpr std::string_view field = "data: ";
  const auto found = reply.streamed ? reply.body.find(field) : std::string::npos;
  const auto begin = found == std::string::npos ? 0 : found + field.size();
  const auto size = found == std::string::npos ? found : reply.body.find_first_of("\r\n", begin) - begin;
  reply.body.replace(begin, size, cut_json(std::string_view(reply.body).substr(begin, size)));
}

void corrupt_encoding(std::string& body) {
  const auto value = body.find(":\"");
  if (value == std::string::npos) {
    body = "{\"value\":\"\xff\xfe\"}";
  } else {
    body.insert(value + 2, "\xff\xfe");
  }
}

class MalformedJson final : public Fault {
 public:
  explicit MalformedJson(Settings& settings)
      : how_(choice_or(settings, "how", {"cut", "html", "empty", "trailing", "bad_utf8"}, How::cut)) {}

  Needs needs() const override { return Needs::body; }

  bool needs_json() const override { return true; }
  Symptom symptom() const override { return Symptom::bad_syntax; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    Reply& reply = *delivery.reply;
    const bool was_json = context.has_body && is_json(reply);
    // A client that goes by a 201 need not read the body.
    if (!was_json || reply.status / 100 != 2) reply.status = 200;
    if (!reply.streamed) set_header(reply.headers, "Content-Type", "application/json");
    if (how_ == How::cut) cut(reply);
    if (how_ == How::empty) reply.body.clear();
    if (how_ == How::trailing) reply.body += "\n<!-- served in 12 ms -->";
    if (how_ == How::bad_utf8) corrupt_encoding(reply.body);
    if (how_ == How::html) reply = html_page();
    delivery.fails = true;
    // Nobody parses the reply of a route that has no JSON.
    delivery.tolerable = how_ == How::bad_utf8 ||
                         (!was_json && (!context.has_body || how_ == How::cut || how_ == How::trailing));
  }

 private:
  enum class How { cut, html, empty, trailing, bad_utf8 };
  How how_;
};

}  // namespace

FaultPointer malformed_json(Settings& settings) { return std::make_shared<MalformedJson>(settings); }

}  // namespace brownout::faults
