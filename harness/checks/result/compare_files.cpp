// What the Comparison does with the files that a run has left.
#include <algorithm>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "harness/checks/products/file_content.hpp"
#include "harness/checks/products/file_matcher.hpp"
#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/comparison.hpp"
#include "harness/checks/result/observed_state.hpp"

namespace brownout {
namespace {

using enum Difference::Weight;
using enum Difference::Kind;

/// Ids and times make a file a little longer or shorter.
bool has_other_size(const LeftFile& file, const LeftFile& first, const LeftFile& second) {
  const auto [least, most] = std::minmax(first.size, second.size);
  const std::uint64_t margin = 2 * (most - least) + most / 20 + 16;
  return file.size + margin < least || file.size > most + margin;
}

/// Which of the run's files stands for each product. Those with a path of their own choose first.
std::vector<const LeftFile*> counterparts(const Reference& reference, FileMatcher& matcher) {
  std::vector<const LeftFile*> found(reference.products.size());
  for (const auto way :
       {&FileMatcher::take_by_path, &FileMatcher::take_by_content, &FileMatcher::take_by_pattern}) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      const LeftFile& first = reference.file_of(reference.products[i]);
      const bool has_own_path = first.path == reference.file_of(reference.products[i], 1).path;
      if (!found[i] && has_own_path == (way == &FileMatcher::take_by_path)) found[i] = (matcher.*way)(first);
    }
  }
  return found;
}

/// More of what a server keeps with no fault. Files of any other kind are leftovers, and no result.
std::optional<Difference> surplus_on_server(const Reference& reference, const LeftFiles& left,
                                            const FileMatcher& matcher) {
  std::map<std::string, std::array<int, 3>> counts;
  for (const Product& product : reference.products) {
    if (reference.file_of(product).is_of_server) counts[pattern_of(reference.file_of(product).path)];
  }
  for (std::size_t run = 0;
       const LeftFiles* files : {&reference.runs[0].left, &reference.runs[1].left, &left}) {
    for (const LeftFile& file : files->files) {
      const auto found = file.is_of_server && file.kind == FileKind::file ? counts.find(pattern_of(file.path))
                                                                          : counts.end();
      if (found != counts.end()) ++found->second.at(run);
    }
    ++run;
  }
  for (const LeftFile& file : left.files) {
    const auto found =
        file.is_of_server && !matcher.is_taken(file) ? counts.find(pattern_of(file.path)) : counts.end();
    if (found != counts.end() && found->second[2] > std::max(found->second[0], found->second[1]))
      return Difference{unexplained, surplus, describe(file) + " is one too many"};
  }
  return std::nullopt;
}

/// By their pattern, the text of the program's files that stand for no product.
std::map<std::string, std::string> further_parts(const LeftFiles& left, const FileMatcher& matcher) {
  std::map<std::string, std::string> parts;
  for (const LeftFile& file : left.files) {
    if (!file.is_of_server && !matcher.is_taken(file) && role_of(file.path) == FileRole::work)
      parts[pattern_of(file.path)].append("\n").append(content_of(file));
  }
  return parts;
}

LeftFile with_more(LeftFile file, const std::string& more) {
  file.kept = std::make_shared<std::string>(content_of(file) + more);
  file.size = file.kept->size();
  return file;
}

}  // namespace

std::string first_difference(const LeftFile& file, const LeftFile& expected) {
  const auto bytes = file.bytes();
  const std::size_t alike = std::ranges::mismatch(bytes, expected.bytes()).in1 - bytes.begin();
  auto size = file.size == expected.size ? ""
                                         : fmt::format("has {} in place of {}", counted(file.size, "byte"),
                                                       counted(expected.size, "byte"));
  if (alike == std::min(file.size, expected.size) && !size.empty()) return size;
  const auto place = alike == std::min(bytes.size(), expected.bytes().size())
                         ? fmt::format("after its first {}", counted(alike, "byte"))
                     : is_text(expected.bytes())
                         ? fmt::format("at byte {}, in line {}", alike + 1,
                                       std::ranges::count(bytes.substr(0, alike), '\n') + 1)
                         : fmt::format("at byte {}", alike + 1);
  return fmt::format("{}{}differs {}", size, size.empty() ? "" : ", and first ", place);
}

bool Comparison::is_excused(const Product& product) const {
  const auto is_source = [&](std::uint64_t source) { return received_.excused_sources.contains(source); };
  if (product.lineage == Lineage::unknown) return received_.other_data;
  if (product.lineage == Lineage::data && !reference_.file_of(product).is_of_server)
    return std::ranges::all_of(product.sources, is_source);
  // Of several replies in a row, only the first and the last are known.
  return std::ranges::any_of(product.sources, is_source) ||
         (product.sources.size() > 1 && received_.other_data);
}

std::optional<Difference> Comparison::of_missing_file(const Product& product) const {
  const LeftFile& first = reference_.file_of(product);
  const LeftFile& second = reference_.file_of(product, 1);
  if (first.is_as_before) return std::nullopt;
  // Files with new names and contents in each run can only be counted, and their number may vary.
  const bool is_known = product.lineage != Lineage::unknown &&
                        (first.path == second.path || first.equals(second) || !product.values.empty());
  return Difference{is_known ? sure : unexplained, missing,
                    first.kind == FileKind::removed ? "was not removed" : "was not written"};
}

std::optional<Difference> Comparison::of_content(const Product& product, const LeftFile& file) const {
  const LeftFile& first = reference_.file_of(product);
  const LeftFile& second = reference_.file_of(product, 1);
  const std::array contents{content_of(first), content_of(second), content_of(file)};
  const bool is_steady = contents[0] == contents[1];
  if (is_steady && contents[2] == contents[0]) return std::nullopt;
  const ValueFinder finder(product.values);
  const std::array texts{finder.as_text(contents[0]), finder.as_text(contents[1]),
                         finder.as_text(contents[2])};
  auto difference = of_text(ReferenceOutput(product.values, {texts[0], texts[1]}, first.path), texts[2]);
  // A database leaves old copies of its rows in its file.
  if (difference && difference->kind == surplus && !is_text(contents[0])) difference->weight = unclear;
  const auto other = first.is_of_server && is_text(contents[0])
                         ? compare_state(texts[2], {texts[0], texts[1]})
                         : std::nullopt;
  // As a balance does that was added to twice.
  const bool holds_another_value =
      received_.totals_must_match && other && other->is_sure && other->has_more_lines;
  if (difference && holds_another_value && difference->kind == missing) difference->kind = changed;
  if (difference && (difference->weight != unexplained || !first.is_of_server)) return difference;
  if (other) {
    return Difference{unexplained,
                      !other->is_sure         ? unreadable
                      : other->has_more_lines ? changed
                                              : missing,
                      is_text(first.bytes()) ? first_difference(file, first) : "has other rows"};
  }
  if (is_text(contents[0])) return std::nullopt;
  // Its counters move on even when a write changes nothing.
  if (first.is_of_server && first.path == second.path && product.lineage != Lineage::copy)
    return Difference{unexplained, unreadable, "has an unknown format"};
  if (!is_steady) return std::nullopt;
  const bool is_total = product.values.empty() && received_.totals_must_match && !first.is_of_server &&
                        is_derived(digest(first.path));
  return Difference{is_total ? sure : unexplained, changed, first_difference(file, first)};
}

std::optional<Difference> Comparison::of_file(const Product& product, const LeftFile& file) const {
  const LeftFile& first = reference_.file_of(product);
  const LeftFile& second = reference_.file_of(product, 1);
  const bool is_steady = first.equals(second);
  if (is_steady && file.equals(first)) return std::nullopt;
  if (file.kind != first.kind)
    return Difference{product.lineage == Lineage::unknown ? unexplained : sure, missing,
                      file.kind == FileKind::removed ? "was removed" : "was not removed"};
  const bool surely_differs = is_steady || (first.path == second.path && has_other_size(file, first, second));
  if (product.lineage == Lineage::copy && surely_differs)
    return Difference{sure, changed, first_difference(file, first)};
  if (first.path != second.path && !is_steady) return std::nullopt;
  if (first.is_kept_whole() && second.is_kept_whole() && file.is_kept_whole())
    return of_content(product, file);
  if (!surely_differs)
    return first.is_of_server ? std::optional(Difference{unexplained, unreadable, "is too long"})
                              : std::nullopt;
  return Difference{product.lineage == Lineage::data && !first.is_of_server ? unclear : unexplained, changed,
                    first_difference(file, first)};
}

std::vector<Difference> Comparison::of_files(const LeftFiles& left) const {
  if (reference_.products.empty()) return {};
  FileMatcher matcher(left.files);
  const auto found = counterparts(reference_, matcher);
  std::vector<Difference> differences;
  std::optional<std::map<std::string, std::string>> parts;
  int joins_left = 16;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Product& product = reference_.products[i];
    if (is_excused(product)) continue;
    auto difference = found[i] ? of_file(product, *found[i]) : of_missing_file(product);
    // A program that names each file anew may have written the rest to another.
    if (difference && difference->kind == missing && found[i] && product.lineage == Lineage::data &&
        --joins_left >= 0) {
      if (!parts) parts = further_parts(left, matcher);
      const auto more = parts->find(pattern_of(found[i]->path));
      if (more != parts->end()) difference = of_content(product, with_more(*found[i], more->second));
    }
    if (!difference) continue;
    const LeftFile& named = found[i] ? *found[i] : reference_.file_of(product);
    difference->what = describe(named) + " " + difference->what;
    difference->product = &product;
    difference->file = found[i];
    differences.push_back(std::move(*difference));
  }
  if (auto more = surplus_on_server(reference_, left, matcher)) differences.push_back(std::move(*more));
  // A file that is wrong says more than those that are missing as a result.
  std::ranges::stable_sort(differences, std::greater{},
                           [](const Difference& one) { return std::pair(one.weight, one.kind != missing); });
  return differences;
}

}  // namespace brownout
