#include "mocks/grpc/message_type.hpp"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/message.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/json_util.h>

#include <memory>
#include <stdexcept>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

namespace pb = google::protobuf;

/// Protobuf 26 renamed it.
void print_defaults(auto& options) {
  if constexpr (requires { options.always_print_fields_with_no_presence; }) {
    options.always_print_fields_with_no_presence = true;
  } else {
    options.always_print_primitive_fields = true;
  }
}

boost::json::value least_value(const pb::Descriptor& type, int depth_left) {
  using Field = pb::FieldDescriptor;
  boost::json::object object;
  for (int i = 0; i < type.field_count() && depth_left > 0; ++i) {
    const Field& field = *type.field(i);
    if (!field.is_required()) continue;
    auto& value = object[std::string(field.name())] = 0;
    if (field.cpp_type() == Field::CPPTYPE_STRING) value = "";
    if (field.cpp_type() == Field::CPPTYPE_BOOL) value = false;
    if (field.enum_type()) value = std::string(field.enum_type()->value(0)->name());
    if (field.message_type()) value = least_value(*field.message_type(), depth_left - 1);
  }
  return object;
}

std::optional<boost::json::value> numbered_fields(std::string_view bytes, int depth_left) {
  pb::UnknownFieldSet fields;
  if (depth_left == 0 || !fields.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return std::nullopt;
  boost::json::object object;
  for (int i = 0; i < fields.field_count(); ++i) {
    const pb::UnknownField& field = fields.field(i);
    boost::json::value value;
    if (field.type() == pb::UnknownField::TYPE_VARINT) value = field.varint();
    if (field.type() == pb::UnknownField::TYPE_FIXED32) value = field.fixed32();
    if (field.type() == pb::UnknownField::TYPE_FIXED64) value = field.fixed64();
    if (field.type() == pb::UnknownField::TYPE_LENGTH_DELIMITED) {
      const std::string_view content = field.length_delimited();
      const bool is_text = escape_controls(content) == content;
      auto inner = is_text ? std::nullopt : numbered_fields(content, depth_left - 1);
      value = inner ? std::move(*inner)
                    : boost::json::value(is_text ? std::string(content) : url_encoded(content));
    }
    auto& place = object["field" + std::to_string(field.number())];
    if (!place.is_null() && !place.is_array()) place = boost::json::array(1, place);
    (place.is_array() ? place.get_array().emplace_back(nullptr) : place) = std::move(value);
  }
  return boost::json::value(std::move(object));
}

}  // namespace

std::string MessageType::name() const { return std::string(prototype_->GetDescriptor()->full_name()); }

bool MessageType::has_text_field(const std::string& name) const {
  const auto* field = prototype_->GetDescriptor()->FindFieldByName(name);
  return field && field->type() == pb::FieldDescriptor::TYPE_STRING && !field->is_repeated();
}

std::vector<std::string> MessageType::field_names() const {
  const pb::Descriptor& type = *prototype_->GetDescriptor();
  std::vector<std::string> names(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
  return names;
}

bool MessageType::may_have(std::string_view path) const {
  const pb::Descriptor* type = prototype_->GetDescriptor();
  for (const auto name : split(path, '.')) {
    if (is_digits(name)) continue;
    if (!type) return false;
    if (type->options().map_entry() || std::string_view(type->full_name()).starts_with("google.protobuf."))
      return true;
    const auto* field = type->FindFieldByName(std::string(name));
    if (!field) field = type->FindFieldByCamelcaseName(std::string(name));
    if (!field) return false;
    type = field->message_type();
  }
  return true;
}

std::string MessageType::first_list() const {
  const pb::Descriptor& type = *prototype_->GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const auto& field = *type.field(i);
    if (field.is_repeated() && !field.is_map() && field.message_type()) return std::string(field.name());
  }
  return "";
}

std::string MessageType::least_json() const {
  constexpr int deepest = 4;
  // Some types of Google's are no objects in JSON, and those all parse from no bytes.
  const bool is_well_known = name().starts_with("google.protobuf.");
  return is_well_known ? to_json("").value_or("{}")
                       : as_json(least_value(*prototype_->GetDescriptor(), deepest));
}

std::optional<std::string> MessageType::to_json(std::string_view bytes) const {
  const std::unique_ptr<pb::Message> message(prototype_->New());
  if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  pb::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  print_defaults(options);
  std::string json;
  // The mapping gives up on an Any of a type that the files lack.
  return pb::util::MessageToJsonString(*message, &json, options).ok() ? json : numbered_fields_json(bytes);
}

std::string MessageType::from_json(std::string_view json, UnknownFields unknown) const {
  const std::unique_ptr<pb::Message> message(prototype_->New());
  pb::util::JsonParseOptions options;
  options.ignore_unknown_fields = unknown == UnknownFields::ignore;
  const auto status = pb::util::JsonStringToMessage(std::string(json), message.get(), options);
  if (status.ok()) return message->SerializeAsString();
  const std::string cause(status.message());
  throw std::invalid_argument(std::string(trimmed(cause.substr(cause.starts_with(':') ? 1 : 0))));
}

std::optional<std::string> numbered_fields_json(std::string_view bytes) {
  constexpr int deepest = 8;
  const auto fields = numbered_fields(bytes, deepest);
  return fields ? std::optional(as_json(*fields)) : std::nullopt;
}

}  // namespace brownout
