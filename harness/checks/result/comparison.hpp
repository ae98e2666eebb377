#pragma once

#include "harness/checks/questions.hpp"
#include "harness/checks/result/received.hpp"
#include "harness/checks/result/reference_output.hpp"

// Holds what a run printed and left against what the reference did.
namespace brownout {

struct Difference {
  enum class Weight {
    unexplained,  ///< nothing shows that it is in a result. It accuses nobody, and the state is still not the
                  ///< same
    unclear,      ///< it is in a result, and may be harmless
    sure,
  };
  enum class Kind { missing, changed, surplus, unreadable };

  Weight weight = Weight::unexplained;
  Kind kind = Kind::changed;
  std::string what;  ///< follows the name of the output or the file
  const Product* product = nullptr;
  const LeftFile* file = nullptr;  ///< that stands for the product, if any does
};

class Comparison {
 public:
  /// `questions` gets those whose answers would show more.
  Comparison(const Reference& reference, const Received& received, Questions& questions)
      : reference_(reference), received_(received), questions_(questions) {}

  /// The weightiest.
  std::optional<Difference> of_text(const ReferenceOutput& expected, std::string_view text) const;
  /// The same for what a call printed, which may also be a reply as it came.
  std::optional<Difference> of_output(const CallWork& work, std::string_view text) const;
  /// One for each product that differs, the weightiest first. Their `what` begins with the file's name.
  std::vector<Difference> of_files(const LeftFiles& left) const;

 private:
  bool is_derived(std::uint64_t place) const;
  std::optional<Difference> of_derived_words(const ReferenceOutput& expected, const OutputLines& lines) const;
  bool is_excused(const Product& product) const;
  std::optional<Difference> of_missing_file(const Product& product) const;
  std::optional<Difference> of_file(const Product& product, const LeftFile& file) const;
  std::optional<Difference> of_content(const Product& product, const LeftFile& file) const;

  const Reference& reference_;
  const Received& received_;
  Questions& questions_;
};

/// "has 20,000 bytes in place of 40,000 bytes, and first differs at byte 512"
std::string first_difference(const LeftFile& file, const LeftFile& expected);

}  // namespace brownout
