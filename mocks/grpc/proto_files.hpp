#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/base/bad_input.hpp"

namespace google::protobuf {
class DescriptorPool;
class FileDescriptor;
}  // namespace google::protobuf

namespace brownout {

/// What is wrong with a .proto file or a descriptor set.
struct BadProto : BadInput {
  struct Place {
    std::filesystem::path file;
    std::string text;  ///< of that file; empty if the cause has no line
    int line = 0;      ///< from 0
    int column = 0;
  };

  BadProto(const std::string& cause, Place where, std::string what_to_do = "")
      : BadInput(cause),
        place(std::make_shared<Place>(std::move(where))),
        advice(std::make_shared<std::string>(std::move(what_to_do))) {}

  std::shared_ptr<const Place> place;
  std::shared_ptr<const std::string> advice;
};

/// One file that a scenario names, with all that it imports. Nothing is read once it is loaded.
struct ProtoFiles {
  std::shared_ptr<google::protobuf::DescriptorPool> pool;
  std::vector<const google::protobuf::FileDescriptor*> named;  ///< without those that are only imported
};

/// A name that does not end in .proto is that of a descriptor set. Imports are looked for in `roots`, and
/// then in the file's folder and each one above it. Throws BadProto.
ProtoFiles load_proto(const std::filesystem::path& file, std::vector<std::filesystem::path> roots);

}  // namespace brownout
