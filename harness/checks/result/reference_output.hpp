#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_set>

#include "core/model/reference.hpp"
#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/checks/result/reply_values.hpp"

namespace brownout {

/// An output, taken apart into the data of replies and the lines that hold them.
struct OutputLines {
  using Counts = std::unordered_map<std::uint64_t, int>;

  Counts values;  ///< how often each value of a reply is in it
  Counts values_in_reference_lines;
  std::unordered_set<std::uint64_t> shapes;  ///< of its lines: their words, without data and numbers
  std::unordered_set<std::uint64_t> shapes_with_data;
  /// By place, which is a line's shape and a position after one of its words, how often each number stands
  /// there.
  std::map<std::uint64_t, std::map<std::string, int>> numbers;
  /// How often each word is in it, and how often in lines like the reference's.
  std::unordered_map<std::string_view, std::array<int, 2>> words;
};

/// What both runs of the reference print for one call, or write to one file. Programs also print their
/// attempts, their times and their retries, so another output is compared only in the data that came from
/// replies.
class ReferenceOutput {
 public:
  using Digests = Reference::Digests;
  struct Number {
    std::uint64_t place = 0;
    std::string in_reference;
    std::string now;  ///< empty if nothing new is in its place
  };
  struct Word {
    std::uint64_t place = 0;
    std::string_view text;
    bool is_missing = false;  ///< otherwise it is repeated
  };

  /// The values and the texts must outlive this. The name of a file keeps its places apart from those of
  /// others.
  ReferenceOutput(const ReplyValues& values, const std::array<std::string_view, 2>& texts,
                  std::string_view name = "");

  OutputLines read(std::string_view output) const;
  /// Empty unless it is the same in both runs.
  std::string_view steady_text() const { return texts_[0] == texts_[1] ? texts_[0] : ""; }
  /// The values that both runs have equally often.
  ReplyValues steady_values() const;
  bool is_of_file() const { return salt_ != 0; }
  bool has_numbers() const { return !outputs_[0].numbers.empty(); }

  /// A value that the reference prints more often, and that is not among the `excused`.
  std::optional<std::string> missing_value(const OutputLines& other, const Digests& excused) const;
  /// One of these values that stands more often in lines like the reference's.
  std::optional<std::string> repeated_value(const OutputLines& other, const Digests& suspects) const;
  /// The numbers and booleans that both runs print and the other does not. Most are counters and times.
  std::vector<Number> changed_numbers(const OutputLines& other) const;
  /// The words that both runs have equally often, and the other has not, in the order of the alphabet.
  std::vector<Word> changed_words(const OutputLines& other) const;
  bool lacks_a_line(const OutputLines& other) const;
  bool lacks_a_line_of_data(const OutputLines& other) const;

 private:
  /// 0 unless both runs print it equally often, and it could hardly be there by chance.
  int reference_count(std::uint64_t value) const;

  const ReplyValues& values_;
  std::array<std::string_view, 2> texts_;
  std::uint64_t salt_;
  std::array<OutputLines, 2> outputs_;
};

/// What a program works out, and so may change although no value of a reply is in it.
bool is_figure(std::string_view word);

/// Those of the replies that one call got in either run; none if it printed nothing.
ReplyValues values_of_call(const std::array<const RunEvidence*, 2>& runs, int call);
std::array<std::string_view, 2> printed_by(const std::array<const RunEvidence*, 2>& runs, int call);

}  // namespace brownout
