#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace google::protobuf {
class Message;
}

namespace brownout {

/// Turns the messages of one type into JSON and back, by protobuf's own mapping.
class MessageType {
 public:
  enum class UnknownFields { refuse, ignore };

  /// It is valid for as long as the prototype is.
  explicit MessageType(const google::protobuf::Message& prototype) : prototype_(&prototype) {}

  std::string name() const;
  bool has_text_field(const std::string& name) const;
  std::vector<std::string> field_names() const;
  /// Whether a dotted path can lead to a value in its JSON. Within a map or a type of Google's, any can.
  bool may_have(std::string_view path) const;
  /// The name of its first list of messages; empty if it has none.
  std::string first_list() const;
  /// JSON with only the fields that it cannot do without.
  std::string least_json() const;

  /// With the names of the .proto file, and with the fields that have their default value. Nothing if the
  /// bytes are no such message.
  std::optional<std::string> to_json(std::string_view bytes) const;
  /// Takes either spelling of a name. Throws std::invalid_argument with the cause.
  std::string from_json(std::string_view json, UnknownFields unknown) const;

 private:
  const google::protobuf::Message* prototype_;
};

/// For a message of no known type: its fields under their numbers, good only for comparing them.
std::optional<std::string> numbered_fields_json(std::string_view bytes);

}  // namespace brownout
