#include "core/base/json_path.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

namespace json = boost::json;

/// Paths with their new names; a list of paths leaves the names to us.
Pairs read_renames(Settings& settings) {
  if (settings.is_table("rename")) return settings.pairs("rename");
  Pairs renames;
  for (const auto& path : settings.texts("rename"))
    renames.emplace_back(path, path.substr(path.rfind('.') + 1) + "_v2");
  return renames;
}

void rename_field(json::value& root, const std::string& path, const std::string& name) {
  const auto* field = find_field(root, path);
  auto* parent = find_field(root, std::string_view(path).substr(0, path.rfind('.') + 1));
  if (!field || !parent->is_object()) return;
  json::value value = *field;
  erase_field(root, path);
  parent->get_object()[name] = std::move(value);
}

class WrongJson final : public Fault {
 public:
  explicit WrongJson(Settings& settings)
      : drop_(settings.texts("drop")),
        null_(settings.texts("null")),
        retype_(settings.texts("retype")),
        rename_(read_renames(settings)) {}

  Needs needs() const override { return Needs::body; }

  bool needs_json() const override { return true; }
  Symptom symptom() const override { return Symptom::wrong_shape; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    Reply& reply = *delivery.reply;
    const json::value good = parse_json(reply.body).value_or(nullptr);
    json::value wrong = changed(good);
    // With no field named, or none of them there, the whole reply moves one level down.
    if (wrong == good) wrong = json::object{{"unexpected", good}};
    reply.body = as_json(wrong);
    reply.streamed = false;
    if (!allows_body(reply.status)) reply.status = 200;
    set_header(reply.headers, "Content-Type", "application/json");
    delivery.fails = delivery.tolerable = true;
  }

 private:
  json::value changed(json::value value) const {
    for (const auto& path : null_) {
      if (auto* field = find_field(value, path)) *field = nullptr;
    }
    for (const auto& path : retype_) {
      if (auto* field = find_field(value, path)) {
        *field = field->is_string() ? json::value(field->get_string().size()) : json::value(as_text(*field));
      }
    }
    for (const auto& [path, name] : rename_) rename_field(value, path, name);
    for (const auto& path : drop_) erase_field(value, path);
    return value;
  }

  std::vector<std::string> drop_;
  std::vector<std::string> null_;
  std::vector<std::string> retype_;
  Pairs rename_;
};

}  // namespace

FaultPointer wrong_json(Settings& settings) { return std::make_shared<WrongJson>(settings); }

}  // namespace brownout::faults
