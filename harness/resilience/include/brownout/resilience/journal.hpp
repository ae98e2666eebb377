#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace brownout::resilience {

/// A journal that cannot be opened, read or written, or that belongs to other work.
class JournalError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where one run of a Pipeline keeps its progress, so that it can be taken up after a crash. A record is one
/// line of printable ASCII. Only one run may use a journal at a time.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Every record so far, oldest first.
  virtual std::vector<std::string> read() = 0;
  /// Returns once the record would survive a power cut, and throws if it may not.
  virtual void append(const std::string& record) = 0;
  /// What errors call it.
  virtual std::string name() const { return "the journal"; }
};

/// A journal in a file, which it keeps locked. Each record is synced.
class FileJournal final : public Journal {
 public:
  static constexpr std::size_t longest_record = std::size_t{16} << 20;
  static constexpr std::size_t longest_file = std::size_t{256} << 20;

  /// Creates the file if there is none. A torn last record is passed over. Throws JournalError, and leaves
  /// the file as it is, if it is in use, is no journal, or has any other damage.
  explicit FileJournal(std::string path);
  ~FileJournal() override;

  std::vector<std::string> read() override;
  void append(const std::string& record) override;
  std::string name() const override;

 private:
  class File;
  std::unique_ptr<File> file_;
};

}  // namespace brownout::resilience
