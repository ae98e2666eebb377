#include "mocks/grpc/proto_files.hpp"

#include <google/protobuf/any.pb.h>
#include <google/protobuf/api.pb.h>
#include <google/protobuf/compiler/importer.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/empty.pb.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/format.h>

#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "mocks/limits.hpp"

// Protobuf 22 changed the type of its texts, and the name of this callback.
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#define BROWNOUT_PROTO_TEXT absl::string_view
#define BROWNOUT_ON_PROTO_ERROR RecordError
#else
#define BROWNOUT_PROTO_TEXT const std::string&
#define BROWNOUT_ON_PROTO_ERROR AddError
#endif

namespace brownout {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;

/// The files under google/protobuf/, which the library has in it.
const pb::DescriptorPool& well_known_files() {
  // Naming them keeps a static link from leaving them out.
  static const std::array linked{pb::Any::descriptor(),       pb::Api::descriptor(),
                                 pb::Duration::descriptor(),  pb::Empty::descriptor(),
                                 pb::FieldMask::descriptor(), pb::Struct::descriptor(),
                                 pb::Timestamp::descriptor(), pb::BoolValue::descriptor()};
  return *linked.front()->file()->pool();
}

/// The parser recurses, and older releases of it without a bound.
bool is_nested_too_deeply(std::string_view text) {
  constexpr int deepest = 200;
  int depth = 0;
  return std::ranges::any_of(text, [&](char c) {
    depth = std::max(depth + (c == '{' ? 1 : c == '}' ? -1 : 0), 0);
    return depth > deepest;
  });
}

std::string advice_on(std::string_view complaint) {
  if (complaint.starts_with("Import "))
    return R"(name the folder that imports start from, as in proto_path = ["protos"], or give a descriptor set, as from buf build -o api.pb)";
  return complaint.starts_with("Expected top-level") ? R"(a file has syntax = "proto2" or "proto3")" : "";
}

/// An older protobuf only says that it expected something else there.
std::optional<BadProto> refusal_of_edition(const BadProto::Place& place) {
  const auto lines = lines_of(place.text);
  const auto number = static_cast<std::size_t>(place.line);
  const auto line = number < lines.size() ? trimmed(lines[number]) : "";
  if (!line.starts_with("edition")) return std::nullopt;
  return BadProto(fmt::format("this file uses an edition of protobuf ({}), and editions are not read",
                              escape_controls(clip(line.substr(0, line.find(';')), 40))),
                  place, R"(give a copy of it with syntax = "proto3")");
}

void drop_custom_options(pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->cpp_type() != pb::FieldDescriptor::CPPTYPE_MESSAGE) continue;
    if (!field->is_repeated()) drop_custom_options(*reflection.MutableMessage(&message, field));
    for (int i = field->is_repeated() ? reflection.FieldSize(message, field) : 0; i-- > 0;) {
      pb::Message& item = *reflection.MutableRepeatedMessage(&message, field, i);
      const auto* option = dynamic_cast<const pb::UninterpretedOption*>(&item);
      if (!option) drop_custom_options(item);
      if (!option || option->name_size() == 0 || !option->name(0).is_extension()) continue;
      reflection.SwapElements(&message, field, i, reflection.FieldSize(message, field) - 1);
      reflection.RemoveLast(&message, field);
    }
  }
}

/// Takes an import that is missing for an empty file. That will do if it gives only options, which no mock
/// reads.
class WithoutOptions final : public pb::DescriptorDatabase {
 public:
  explicit WithoutOptions(pb::DescriptorDatabase& files) : files_(files) {}

  bool FindFileByName(const std::string& name, pb::FileDescriptorProto* file) override {
    if (files_.FindFileByName(name, file)) {
      drop_custom_options(*file);
    } else {
      file->Clear();
      file->set_name(name);
    }
    return true;
  }
  bool FindFileContainingSymbol(const std::string&, pb::FileDescriptorProto*) override { return false; }
  bool FindFileContainingExtension(const std::string&, int, pb::FileDescriptorProto*) override {
    return false;
  }

 private:
  pb::DescriptorDatabase& files_;
};

/// Finds and reads the files for protobuf's parser, and keeps its first complaint.
class ProtoSources final : public pb::compiler::SourceTree, public pb::compiler::MultiFileErrorCollector {
 public:
  ProtoSources(const fs::path& file, std::vector<fs::path> roots) : file_(file), roots_(std::move(roots)) {
    std::error_code ignored;
    roots_.push_back(file.parent_path());
    for (fs::path folder = fs::weakly_canonical(fs::absolute(file), ignored).parent_path();
         folder.has_relative_path(); folder = folder.parent_path())
      roots_.push_back(folder.parent_path());
  }

  /// Its path from the first root that it lies in, as the other files would import it.
  std::string main_name() const {
    for (const auto& root : roots_) {
      const auto way = fs::absolute(file_).lexically_normal().lexically_relative(
          fs::absolute(root / ".").lexically_normal());
      if (!way.empty() && *way.begin() != "..") return way.string();
    }
    return file_.filename().string();
  }

  pb::io::ZeroCopyInputStream* Open(BROWNOUT_PROTO_TEXT imported) override {
    const std::string name(imported.begin(), imported.end());
    const auto path = name == main_name() ? file_ : find(name);
    if (!path) return nullptr;
    try {
      if (read_.size() == limits::proto_files)
        throw BadInput(fmt::format("it is beyond the first {} files", limits::proto_files));
      std::string text = as_plain_utf8(read_file(*path, limits::proto_file_bytes));
      if (is_nested_too_deeply(text)) throw BadInput("its braces are nested too deeply");
      const std::string& kept =
          read_.try_emplace(name, BadProto::Place{*path, std::move(text)}).first->second.text;
      return new pb::io::ArrayInputStream(kept.data(), static_cast<int>(kept.size()));
    } catch (const BadInput& error) {
      if (!error_)
        error_.emplace(fmt::format("cannot read {}: {}", path->string(), error.what()), BadProto::Place{});
      return nullptr;
    }
  }

  void BROWNOUT_ON_PROTO_ERROR(BROWNOUT_PROTO_TEXT name, int line, int column,
                               BROWNOUT_PROTO_TEXT message) override {
    const auto source = read_.find(std::string(name));
    // A file that is missing is told of again, at the line that imports it.
    if (error_ || source == read_.end()) return;
    const std::string cause(message.begin(), message.end());
    const BadProto::Place place{source->second.file, source->second.text, std::max(line, 0), column};
    error_ = refusal_of_edition(place).value_or(BadProto(cause, place, advice_on(cause)));
  }

  bool has_error() const { return error_.has_value(); }
  BadProto error() const { return error_.value_or(BadProto("this is no .proto file", {})); }

 private:
  std::optional<fs::path> find(const std::string& name) const {
    if (well_known_files().FindFileByName(name)) return std::nullopt;
    for (const auto& root : roots_) {
      std::error_code ignored;
      if (fs::is_regular_file(root / name, ignored)) return root / name;
    }
    return std::nullopt;
  }

  fs::path file_;
  std::vector<fs::path> roots_;
  std::map<std::string, BadProto::Place> read_;
  std::optional<BadProto> error_;
};

/// Into a pool without a database, so that no name which a client asks for makes it read a file.
const pb::FileDescriptor* copy_into(pb::DescriptorPool& pool, const pb::FileDescriptor& file) {
  if (const auto* known = pool.FindFileByName(file.name())) return known;
  for (int i = 0; i < file.dependency_count(); ++i) copy_into(pool, *file.dependency(i));
  pb::FileDescriptorProto copy;
  file.CopyTo(&copy);
  const auto* built = pool.BuildFile(copy);
  if (!built) throw BadProto(fmt::format("{} cannot be loaded", copy.name()), {});
  return built;
}

std::vector<std::string> add_descriptor_set(const fs::path& file, pb::SimpleDescriptorDatabase& database) {
  pb::FileDescriptorSet set;
  try {
    if (!set.ParseFromString(read_file(file, limits::proto_file_bytes)) || set.file_size() == 0)
      throw BadInput("it is no descriptor set, and its name does not end in .proto");
    if (std::cmp_greater(set.file_size(), limits::proto_files))
      throw BadInput(fmt::format("it has over {} files", limits::proto_files));
  } catch (const BadInput& error) {
    throw BadProto(fmt::format("cannot read {}: {}", file.string(), error.what()), {});
  }
  std::vector<std::string> names;
  for (const auto& one : set.file()) {
    if (std::ranges::count(names, one.name()) > 0) continue;
    database.Add(one);
    names.push_back(one.name());
  }
  return names;
}

ProtoFiles load_descriptor_set(const fs::path& file, pb::DescriptorDatabase& well_known) {
  pb::SimpleDescriptorDatabase own;
  const auto names = add_descriptor_set(file, own);
  pb::MergedDescriptorDatabase both(&own, &well_known);
  const pb::DescriptorPool loading(&both);
  ProtoFiles files{std::make_shared<pb::DescriptorPool>()};
  for (const auto& name : names) {
    const auto* loaded = loading.FindFileByName(name);
    if (!loaded) {
      throw BadProto(fmt::format("{} in {} is damaged, or lacks a file that it imports", name, file.string()),
                     {}, "make the set with protoc --include_imports, or with buf build");
    }
    files.named.push_back(copy_into(*files.pool, *loaded));
  }
  return files;
}

enum class Imports { all_needed, may_be_missing };

ProtoFiles load_sources(const fs::path& file, std::vector<fs::path> roots, pb::DescriptorDatabase& well_known,
                        Imports imports) {
  ProtoSources sources(file, std::move(roots));
  pb::compiler::SourceTreeDescriptorDatabase database(&sources, &well_known);
  database.RecordErrorsTo(&sources);
  WithoutOptions lenient(database);
  const pb::DescriptorPool loading(
      imports == Imports::all_needed ? static_cast<pb::DescriptorDatabase*>(&database) : &lenient,
      database.GetValidationErrorCollector());
  const auto* loaded = loading.FindFileByName(sources.main_name());
  if (!loaded || sources.has_error()) throw sources.error();
  ProtoFiles files{std::make_shared<pb::DescriptorPool>()};
  files.named.push_back(copy_into(*files.pool, *loaded));
  return files;
}

}  // namespace

ProtoFiles load_proto(const fs::path& file, std::vector<fs::path> roots) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  // It would also write of each bad file and message to the terminal.
  [[maybe_unused]] static auto* const earlier = pb::SetLogHandler(nullptr);
#endif
  pb::DescriptorPoolDatabase well_known(well_known_files());
  if (!iequals(file.extension().string(), ".proto")) return load_descriptor_set(file, well_known);
  try {
    return load_sources(file, roots, well_known, Imports::all_needed);
  } catch (const BadProto& strict) {
    if (!std::string_view(strict.what()).starts_with("Import ")) throw;
    try {
      return load_sources(file, std::move(roots), well_known, Imports::may_be_missing);
    } catch (const BadProto& lenient) {
      // A type that is not defined is that of a missing import, which is the better thing to be told.
      if (std::string_view(lenient.what()).find("not defined") == std::string_view::npos) throw;
    }
    throw;
  }
}

}  // namespace brownout
