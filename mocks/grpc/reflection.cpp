#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/unknown_field_set.h>

#include <set>

#include "mocks/grpc/schema.hpp"
#include "mocks/grpc/status.hpp"

// Its messages are few and flat, so their fields go by number: those of grpc.reflection.v1.
namespace brownout {
namespace {

namespace pb = google::protobuf;

enum class Asked : std::uint8_t { file_by_name = 3, file_with_symbol = 4, services = 7 };
enum class Answered : std::uint8_t { original_request = 2, files = 4, services = 6, error = 7 };

std::string serialized(const pb::UnknownFieldSet& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

/// Messages that follow each other are read as one with the fields of all.
std::string bytes_field(auto number, const std::string& content) {
  pb::UnknownFieldSet fields;
  fields.AddLengthDelimited(static_cast<int>(number), content);
  return serialized(fields);
}

void add_with_imports(const pb::FileDescriptor& file, std::set<const pb::FileDescriptor*>& added,
                      std::string& list) {
  if (!added.insert(&file).second) return;
  pb::FileDescriptorProto copy;
  file.CopyTo(&copy);
  file.CopyJsonNameTo(&copy);
  list += bytes_field(1, copy.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) add_with_imports(*file.dependency(i), added, list);
}

std::string listed_services(const GrpcSchema& schema) {
  std::set<std::string> names;
  for (const auto& [path, method] : schema.methods()) names.insert(path.substr(1, path.rfind('/') - 1));
  std::string list;
  for (const auto& name : names) list += bytes_field(1, bytes_field(1, name));
  return bytes_field(Answered::services, list);
}

std::optional<std::string> reflected(const GrpcSchema& schema, const pb::UnknownField& question) {
  const auto is = [&](Asked asked) { return question.number() == static_cast<int>(asked); };
  if (question.type() != pb::UnknownField::TYPE_LENGTH_DELIMITED) return std::nullopt;
  if (is(Asked::services)) return listed_services(schema);
  const std::string name(question.length_delimited().data(), question.length_delimited().size());
  for (const ProtoFiles& files : schema.files()) {
    const auto* file = is(Asked::file_by_name)       ? files.pool->FindFileByName(name)
                       : is(Asked::file_with_symbol) ? files.pool->FindFileContainingSymbol(name)
                                                     : nullptr;
    if (!file) continue;
    std::set<const pb::FileDescriptor*> added;
    std::string list;
    add_with_imports(*file, added, list);
    return bytes_field(Answered::files, list);
  }
  return std::nullopt;
}

}  // namespace

bool is_reflection(std::string_view path) {
  return path.starts_with("/grpc.reflection.") && path.ends_with(".ServerReflection/ServerReflectionInfo");
}

std::string reflection_reply(const GrpcSchema& schema, std::string_view request) {
  pb::UnknownFieldSet questions;
  const bool parses = questions.ParseFromArray(request.data(), static_cast<int>(request.size()));
  const std::string original = bytes_field(Answered::original_request, std::string(request));
  for (int i = 0; parses && i < questions.field_count(); ++i) {
    if (const auto answer = reflected(schema, questions.field(i))) return original + *answer;
  }
  pb::UnknownFieldSet error;
  error.AddVarint(1, static_cast<std::uint64_t>(GrpcCode::not_found));
  error.AddLengthDelimited(2, "The files of this upstream have no such thing");
  return original + bytes_field(Answered::error, serialized(error));
}

}  // namespace brownout
