#include "harness/scenario/toml/includes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/base/read_file.hpp"
#include "harness/scenario/toml/checked_source.hpp"
#include "harness/scenario/toml/reader.hpp"
#include "harness/scenario/toml/table.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_file_bytes = 1 << 20;
constexpr std::size_t deepest_include = 16;
constexpr std::size_t most_included = 100;

/// Of each of these groups a table has one, so a file that sets one drops the others of what it includes.
bool is_rival(const Node& table, std::string_view key) {
  static const std::vector<std::vector<std::string_view>> groups{
      {"json", "body", "file", "events", "replies"}, {"command", "service"}};
  const auto in_table = [&](std::string_view name) { return table.find(name) != nullptr; };
  return std::ranges::any_of(groups, [&](const auto& group) {
    return std::ranges::count(group, key) > 0 && std::ranges::any_of(group, in_table);
  });
}

void append_entries(Node& own, Node included) {
  for (Node* entries : {&own, &included}) {
    if (!entries->is(Node::Kind::list))
      *entries =
          Node{.kind = Node::Kind::list, .key = entries->key, .items = {*entries}, .span = entries->span};
  }
  std::ranges::move(included.items, std::back_inserter(own.items));
}

/// `path` is the dotted name of the two tables.
void merge(Node& own, Node included, const std::string& path) {
  std::map<std::string, std::size_t> index;
  for (std::size_t i = 0; i < own.items.size(); ++i) index[own.items[i].key] = i;
  const bool has_rivals =
      path == ".subject" || (path.starts_with(".route.") && std::ranges::count(path, '.') == 3);
  std::vector<Node> added;
  for (auto& item : included.items) {
    if (has_rivals && is_rival(own, item.key)) continue;
    const auto found = index.find(item.key);
    if (found == index.end()) {
      added.push_back(std::move(item));
      continue;
    }
    Node& mine = own.items[found->second];
    if (path.empty() && (item.key == "fault" || item.key == "check")) {
      append_entries(mine, std::move(item));
    } else if (mine.is(Node::Kind::table) && item.is(Node::Kind::table) &&
               (item.key != "json" || path != ".subject")) {
      merge(mine, std::move(item), path + "." + mine.key);
    }
  }
  std::ranges::move(added, std::inserter(own.items, own.items.begin()));
}

/// `key` may be dotted, as in "expect.outcome".
void erase_key(Node& table, std::string_view key) {
  std::erase_if(table.items, [&](const Node& item) { return item.key == key; });
  for (auto& item : table.items) {
    if (key.starts_with(item.key + ".")) erase_key(item, key.substr(item.key.size() + 1));
  }
}

/// Where `paths_from` leads. A file that was moved away from what it includes looks for that from the current
/// folder, and then from each folder above itself.
fs::path find_folder(const fs::path& file, const fs::path& paths_from,
                     const std::vector<std::string>& includes) {
  std::error_code ignored;
  const fs::path own = fs::weakly_canonical(fs::absolute(file), ignored).parent_path();
  fs::path way_down;
  for (const auto& step : paths_from) {
    if (step != "..") way_down /= step;
  }
  std::vector<fs::path> candidates{own / paths_from, fs::current_path() / way_down};
  for (fs::path above = own; above.has_relative_path(); above = above.parent_path())
    candidates.push_back(above / way_down);
  for (const auto& candidate : candidates) {
    const fs::path folder = fs::proximate(candidate, ignored);
    const auto is_there = [&](const std::string& include) { return fs::exists(folder / include, ignored); };
    if (fs::is_directory(folder, ignored) && std::ranges::all_of(includes, is_there))
      return folder == "." ? "" : folder;
  }
  return "";
}

class Includes {
 public:
  Includes(const LoadOptions& options, ScenarioErrors& errors) : parsed_(*options.parsed), errors_(errors) {}

  /// `asked_at` is the include that names it.
  std::optional<Node> read(const Document& document, const Node* asked_at) {
    std::error_code ignored;
    const auto identity = document.text ? document.path : fs::weakly_canonical(document.path, ignored);
    if (asked_at && !may_include(identity, *asked_at)) return std::nullopt;
    // A file that two others include comes in once.
    if (!seen_.insert(identity).second) return Node{};
    auto root = asked_at ? parse_once(document, asked_at) : parse(document, asked_at);
    if (!root) return std::nullopt;
    open_.push_back(identity);
    const bool whole = take_in(*root);
    open_.pop_back();
    return whole ? root : std::nullopt;
  }

 private:
  bool may_include(const fs::path& identity, const Node& asked_at) {
    if (std::ranges::count(open_, identity) > 0) {
      errors_.add(asked_at.span, "this file ends up including itself",
                  "move what the files share into a third one");
    } else if (open_.size() > deepest_include || seen_.size() > most_included) {
      errors_.add(
          asked_at.span, "there are too many includes",
          fmt::format("a scenario includes at most {} files, {} deep", most_included, deepest_include));
    } else {
      return true;
    }
    return false;
  }

  std::optional<Node> parse(const Document& document, const Node* asked_at) {
    try {
      const auto source = checked_source(
          document.path, document.text ? *document.text : read_file(document.path, most_file_bytes), errors_);
      auto root = source ? parse_toml(source, errors_) : std::nullopt;
      return root && root->find("paths_from") ? parse_toml(with_own_folder(*root), errors_) : root;
    } catch (const BadInput& error) {
      const auto problem = fmt::format("cannot read {}: {}", document.path.string(), error.what());
      if (asked_at) {
        errors_.add(asked_at->span, problem, "a path is relative to the file that it is written in");
      } else {
        errors_.add(document.path, problem, "");
      }
      return std::nullopt;
    }
  }

  std::optional<Node> parse_once(const Document& document, const Node* asked_at) {
    auto& known = parsed_[document.path];
    if (known) return *known;
    auto root = parse(document, asked_at);
    if (root) known = std::make_shared<const Node>(*root);
    return root;
  }

  std::shared_ptr<const SourceFile> with_own_folder(const Node& root) {
    Table top(root, "the file", errors_);
    auto source = std::make_shared<SourceFile>(*root.span.file);
    source->folder = find_folder(source->path, top.text("paths_from").value_or(""), top.texts("include"));
    return source;
  }

  bool take_in(Node& root) {
    Table top(root, "the file", errors_);
    if (!knows_format(top)) return false;
    auto left_out = top.texts("without");
    left_out.emplace_back("name");
    std::vector<std::optional<Node>> layers;
    // Of two includes the later wins, as if each were pasted in turn.
    auto entries = top.items("include");
    std::ranges::reverse(entries);
    for (const Node* entry : entries) {
      const auto path = top.text_of(*entry, "include");
      layers.push_back(path ? read({entry->resolve(*path)}, entry) : std::nullopt);
    }
    std::erase_if(root.items,
                  [](const Node& item) { return item.key == "include" || item.key == "without"; });
    for (auto& layer : layers) {
      if (!layer) return false;
      for (const auto& key : left_out) erase_key(*layer, key);
      merge(root, std::move(*layer), "");
    }
    return true;
  }

  /// Nothing else in a file of a later format can be judged.
  static bool knows_format(Table& top) {
    const auto format = top.integer("format", 1, 1'000'000).value_or(1);
    if (format > 1)
      top.report_error("format", fmt::format("this file is of format {}", format),
                       "this brownout reads format 1; install a newer one");
    return format == 1;
  }

  ParsedFiles& parsed_;
  ScenarioErrors& errors_;
  std::vector<fs::path> open_;
  std::set<fs::path> seen_;
};

}  // namespace

void merge_under(Node& own, Node included) { merge(own, std::move(included), ""); }

std::optional<Node> read_with_includes(const Document& top, const LoadOptions& options,
                                       ScenarioErrors& errors) {
  return Includes(options, errors).read(top, nullptr);
}

}  // namespace brownout
