#include "mocks/grpc/schema.hpp"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

namespace pb = google::protobuf;

Intent intent_of(const pb::MethodDescriptor& method) {
  const auto level = method.options().idempotency_level();
  if (level == pb::MethodOptions::NO_SIDE_EFFECTS) return Intent::reads;
  const Intent guess = intent_by_name(method.name());
  return level == pb::MethodOptions::IDEMPOTENT && guess == Intent::creates ? Intent::unclear : guess;
}

}  // namespace

GrpcSchema::GrpcSchema() : factory_(std::make_shared<pb::DynamicMessageFactory>()) {}

void GrpcSchema::add(const std::filesystem::path& file, const std::vector<std::filesystem::path>& roots) {
  for (const auto* named : files_.emplace_back(load_proto(file, roots)).named) {
    for (int s = 0; s < named->service_count(); ++s) {
      const auto& service = *named->service(s);
      for (int m = 0; m < service.method_count(); ++m) {
        const auto& method = *service.method(m);
        const auto path = fmt::format("/{}/{}", std::string(service.full_name()), std::string(method.name()));
        methods_.try_emplace(
            path, GrpcMethod{path, std::string(service.name()), std::string(method.name()),
                             MessageType(*factory_->GetPrototype(method.input_type())),
                             MessageType(*factory_->GetPrototype(method.output_type())),
                             method.client_streaming(), method.server_streaming(), intent_of(method)});
      }
    }
  }
  if (methods_.size() > limits::grpc_methods)
    throw BadProto(fmt::format("these files have over {} methods", limits::grpc_methods), {});
}

const GrpcMethod* GrpcSchema::method_at(std::string_view path) const {
  const auto found = methods_.find(path);
  return found == methods_.end() ? nullptr : &found->second;
}

Intent intent_by_name(std::string_view method) {
  static const std::set<std::string_view> reading{
      "get",      "list",      "search",   "query",    "lookup",  "find",    "read",    "fetch",
      "count",    "describe",  "watch",    "download", "check",   "ping",    "health",  "echo",
      "say",      "range",     "scan",     "status",   "stat",    "head",    "exists",  "is",
      "has",      "peek",      "validate", "verify",   "resolve", "predict", "compute", "calculate",
      "estimate", "subscribe", "show",     "view",     "version"};
  static const std::set<std::string_view> overwriting{
      "put",    "set",     "update", "upsert", "replace", "delete", "remove", "cancel", "clear",    "ensure",
      "enable", "disable", "close",  "stop",   "release", "unlock", "renew",  "keep",   "heartbeat"};
  method.remove_prefix(method.rfind('/') + 1);
  if (method.starts_with("Batch")) method.remove_prefix(std::string_view("Batch").size());
  const auto end = method.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1);
  const std::string verb = lower(method.substr(0, end));
  return reading.contains(verb)       ? Intent::reads
         : overwriting.contains(verb) ? Intent::unclear
                                      : Intent::creates;
}

}  // namespace brownout
