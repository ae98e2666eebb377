#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/exchange_detail.hpp"
#include "mocks/grpc/message_type.hpp"
#include "mocks/grpc/proto_files.hpp"

namespace google::protobuf {
class DynamicMessageFactory;
}

namespace brownout {

struct GrpcMethod {
  std::string path;     ///< "/shop.v1.Shop/Charge"
  std::string service;  ///< without its package
  std::string name;
  MessageType request;
  MessageType reply;
  bool takes_stream = false;
  bool gives_stream = false;
  Intent intent = Intent::unclear;

  bool is_bidirectional() const { return takes_stream && gives_stream; }
};

/// The services of an upstream's `proto`. Once it is loaded, any thread may use it.
class GrpcSchema {
 public:
  GrpcSchema();

  /// Throws BadProto.
  void add(const std::filesystem::path& file, const std::vector<std::filesystem::path>& roots);

  /// By their paths.
  const std::map<std::string, GrpcMethod, std::less<>>& methods() const { return methods_; }
  const GrpcMethod* method_at(std::string_view path) const;
  const std::vector<ProtoFiles>& files() const { return files_; }

 private:
  std::vector<ProtoFiles> files_;
  std::shared_ptr<google::protobuf::DynamicMessageFactory> factory_;
  std::map<std::string, GrpcMethod, std::less<>> methods_;
};

/// A guess from the first word of a method's name or path.
Intent intent_by_name(std::string_view method);

/// Server reflection, by which tools such as grpcurl learn the services.
bool is_reflection(std::string_view path);
std::string reflection_reply(const GrpcSchema& schema, std::string_view request);

}  // namespace brownout
