#include "harness/checks/products/products.hpp"

#include <algorithm>

#include "harness/checks/products/body_index.hpp"
#include "harness/checks/products/file_content.hpp"
#include "harness/checks/products/file_matcher.hpp"
#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/reference_output.hpp"

namespace brownout {
namespace {

/// Those of the first run that have a counterpart in the second.
std::vector<Product> files_of_both(const Reference& reference) {
  const auto& [first, second] = reference.runs;
  FileMatcher matcher(second.left.files);
  std::vector<Product> paired;
  std::vector<bool> is_paired(first.left.files.size());
  for (const auto way :
       {&FileMatcher::take_by_path, &FileMatcher::take_by_content, &FileMatcher::take_by_pattern}) {
    for (std::size_t i = 0; i < is_paired.size(); ++i) {
      const LeftFile& file = first.left.files[i];
      const LeftFile* other =
          is_paired[i] || file.kind == FileKind::empty_folder ? nullptr : (matcher.*way)(file);
      if (!other) continue;
      is_paired[i] = true;
      paired.push_back({.files = {i, static_cast<std::size_t>(other - second.left.files.data())}});
    }
  }
  std::ranges::sort(paired, {}, &Product::files);
  return paired;
}

class LineageFinder {
 public:
  LineageFinder(const Reference& reference, bool of_server) : reference_(reference) {
    for (const Exchange& exchange : reference.runs[0].exchanges) {
      const auto& body = of_server ? exchange.detail.body : exchange.detail.reply;
      const std::uint64_t source = exchange.detail.identity.content;
      if (body && !exchange.failed) bodies_.add(source, *body);
      if (of_server && is_removal(exchange.method)) bodies_.add_name(source, exchange.path);
    }
    finder_.emplace(bodies_.values());
  }

  void trace(Product& product) const {
    const LeftFile& file = reference_.file_of(product);
    if (file.kind == FileKind::removed ? file.is_of_server : file.size > 0)
      product.sources = bodies_.copied_into(file);
    if (!product.sources.empty()) product.lineage = Lineage::copy;
    const FileRole role = role_of(file.path);
    if ((product.lineage == Lineage::copy && file.equals(reference_.file_of(product, 1))) ||
        (role != FileRole::work && !file.is_of_server))
      return;
    const std::array texts{finder_->as_text(content_of(file)),
                           finder_->as_text(content_of(reference_.file_of(product, 1)))};
    product.values = ReferenceOutput(bodies_.values(), {texts[0], texts[1]}).steady_values();
    if (product.lineage == Lineage::copy || product.values.empty()) return;
    product.lineage = Lineage::data;
    std::set<std::uint64_t> sources;
    for (const auto& [value, text] : product.values) sources.insert(bodies_.source_of(value));
    product.sources.assign(sources.begin(), sources.end());
  }

 private:
  const Reference& reference_;
  BodyIndex bodies_;
  std::optional<ValueFinder> finder_;
};

bool prints_data(const Reference& reference) {
  const RunEvidence first(reference.runs[0], 0, {});
  const RunEvidence second(reference.runs[1], 0, {});
  if (first.run.calls.empty() || second.run.calls.empty()) return false;
  const ReplyValues values = values_of_call({&first, &second}, 1);
  return !ReferenceOutput(values, printed_by({&first, &second}, 1)).steady_values().empty();
}

/// Where a program's copies of replies may lie, from the likeliest place for a result.
enum class Place { work, own_cache, hidden, other_cache, none };

Place place_of(const LeftFile& file) {
  const FileRole role = role_of(file.path);
  if (role == FileRole::work) return Place::work;
  if (role == FileRole::hidden) return Place::hidden;
  return file.path.starts_with('~') || file.path.starts_with("$TMPDIR") ? Place::other_cache
                                                                        : Place::own_cache;
}

/// A copy in a cache is the result only of a program that has no other, such as one that fills that cache.
Place place_of_copies(const Reference& reference, const std::vector<Product>& all) {
  Place best = Place::none;
  bool has_data = false;
  for (const Product& product : all) {
    const LeftFile& file = reference.file_of(product);
    if (product.lineage == Lineage::unknown) continue;
    if (file.is_of_server) return Place::work;
    if (product.lineage == Lineage::copy) best = std::min(best, place_of(file));
    has_data = has_data || product.lineage == Lineage::data;
  }
  const bool is_cache = best == Place::own_cache || best == Place::other_cache;
  return is_cache && (has_data || prints_data(reference)) ? Place::none : best;
}

/// A server's account of its requests, under whatever name.
bool is_access_log(const Reference& reference, const LeftFile& file) {
  if (reference.runs[0].exchanges.empty()) return false;
  const Exchange& first = reference.runs[0].exchanges.front();
  return !first.is_bytes() && file.bytes().find(first.method + " " + first.path) != std::string_view::npos;
}

void learn_writes_to_files(Reference& reference) {
  const Run& run = reference.runs[0];
  Reference::Digests sources;
  std::set<Duration> lasting;
  std::set<Duration> any;
  std::set<std::string_view> logs;
  for (const LeftFile& file : run.left.files) {
    if (file.is_of_server && is_access_log(reference, file)) logs.insert(file.path);
  }
  for (const Product& product : reference.products) {
    const LeftFile& file = reference.file_of(product);
    if (!file.is_of_server) continue;
    sources.insert(product.sources.begin(), product.sources.end());
    lasting.insert(file.written_at.begin(), file.written_at.end());
  }
  for (const auto& [path, moment] : run.left.writes_of_servers) {
    if (role_of(path) != FileRole::log && !logs.contains(path)) any.insert(moment);
  }
  for (const Exchange& write : run.exchanges) {
    const bool is_kept = sources.contains(write.detail.identity.content) || write.spans_one_of(lasting);
    if (write.is_bytes() || !write.may_change_server()) continue;
    if (is_kept) reference.kept_by_server.insert(write.detail.identity.target);
    if (is_kept || write.spans_one_of(any)) reference.filed_by_server.insert(write.detail.identity.target);
  }
}

}  // namespace

void learn_products(Reference& reference) {
  std::vector<Product> all = files_of_both(reference);
  std::array<std::optional<LineageFinder>, 2> finders;
  for (Product& product : all) {
    const bool of_server = reference.file_of(product).is_of_server;
    auto& finder = finders.at(of_server ? 1 : 0);
    (finder ? *finder : finder.emplace(reference, of_server)).trace(product);
  }
  const Place with_copies = place_of_copies(reference, all);
  std::erase_if(all, [&](const Product& product) {
    const LeftFile& file = reference.file_of(product);
    const FileRole role = role_of(file.path);
    if (!file.is_of_server)
      return role != FileRole::work && (place_of(file) != with_copies || product.lineage != Lineage::copy);
    // Many a server keeps its state in a log.
    return (role == FileRole::log && product.lineage == Lineage::unknown) ||
           (product.lineage != Lineage::copy && is_access_log(reference, file));
  });
  reference.products = std::move(all);
  learn_writes_to_files(reference);
}

}  // namespace brownout
