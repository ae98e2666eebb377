#include "harness/checks/result/derived_numbers.hpp"

#include <algorithm>

#include "harness/checks/products/file_content.hpp"
#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/reference_output.hpp"

namespace brownout {
namespace {

void add_changed(const ReferenceOutput& expected, std::string_view text, Reference::Digests& places) {
  const OutputLines lines = expected.read(text);
  for (const auto& number : expected.changed_numbers(lines)) {
    // A line that has changed in its words says nothing of the numbers in it.
    if (lines.numbers.contains(number.place)) places.insert(number.place);
  }
  for (const auto& word : expected.changed_words(lines)) {
    if (word.is_missing) places.insert(word.place);
  }
}

void add_changed_in_files(const Reference& reference, const Run& run, Reference::Digests& places) {
  for (const Product& product : reference.products) {
    const LeftFile& first = reference.file_of(product);
    const LeftFile& second = reference.file_of(product, 1);
    const auto now = std::ranges::lower_bound(run.left.files, first.path, {}, &LeftFile::path);
    if (first.is_of_server || product.lineage == Lineage::copy || now == run.left.files.end() ||
        now->path != first.path || now->equals(first))
      continue;
    const std::array usual{content_of(first), content_of(second)};
    if (is_text(usual[0])) {
      add_changed(ReferenceOutput(product.values, {usual[0], usual[1]}, first.path), content_of(*now),
                  places);
    } else if (usual[0] == usual[1] && content_of(*now) != usual[0]) {
      places.insert(digest(first.path));
    }
  }
}

Reference::Digests places_changed_in(const Reference& reference, const std::vector<const Run*>& runs) {
  const RunEvidence first(reference.runs[0], 0, {});
  const RunEvidence second(reference.runs[1], 0, {});
  Reference::Digests places;
  for (int call = 1; call <= std::ssize(first.run.calls); ++call) {
    const ReplyValues values = values_of_call({&first, &second}, call);
    const ReferenceOutput expected(values, printed_by({&first, &second}, call));
    for (const Run* run : runs) {
      const Call& own = run->calls.at(call - 1);
      if (own.outcome == Outcome::success) add_changed(expected, own.printed.view(), places);
    }
  }
  for (const Run* run : runs) {
    if (are_all_successes(run->calls)) add_changed_in_files(reference, *run, places);
  }
  return places;
}

}  // namespace

Reference::Digests derived_numbers(const Reference& reference, const std::vector<Run>& with_other_replies,
                                   const Run& slow) {
  std::vector<const Run*> altered;
  for (const Run& run : with_other_replies) {
    // With more or fewer requests, a count of attempts would change too.
    if (run.exchanges.size() == reference.runs[0].exchanges.size()) altered.push_back(&run);
  }
  Reference::Digests places = places_changed_in(reference, altered);
  for (const auto place : places_changed_in(reference, {&slow})) places.erase(place);
  return places;
}

}  // namespace brownout
