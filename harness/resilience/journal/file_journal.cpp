#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <brownout/resilience/journal.hpp>
#include <fmt/format.h>

#include "descriptor.hpp"
#include "file_format.hpp"

namespace brownout::resilience {

class FileJournal::File {
 public:
  explicit File(std::string path)
      : path_(std::move(path)), file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600)) {
    if (file_.get() < 0) fail("open");
    if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) refuse("another run is using this journal");
      fail("lock");
    }
    text_ = detail::parse_journal(contents(), path_);
    // Whoever wrote the file may have died before it synced the last record, or the file's name.
    if (::fsync(file_.get()) != 0) fail("sync");
    sync_folder();
  }

  const std::string& path() const { return path_; }
  const std::vector<std::string>& records() const { return text_.records; }

  void append(const std::string& record) {
    if (record.size() > longest_record) refuse("a record may be at most 16 MiB long");
    if (!std::ranges::all_of(record, [](char letter) { return letter >= ' ' && letter <= '~'; }))
      refuse("a record must be printable ASCII");
    const std::string line = text_.line_for(record);
    if (text_.bytes + line.size() > longest_file) refuse("a journal may be at most 256 MiB long");
    if (std::exchange(may_be_torn_, true)) drop_torn_record();
    for (std::size_t done = 0; done < line.size();) {
      const ssize_t written = ::pwrite(file_.get(), line.data() + done, line.size() - done,
                                       static_cast<off_t>(text_.bytes + done));
      if (written < 0 && errno != EINTR) fail("write");
      done += std::max<ssize_t>(written, 0);
    }
    if (::fdatasync(file_.get()) != 0) fail("sync");
    text_.add(record);
    may_be_torn_ = false;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw JournalError(fmt::format("{}: {}", path_, why));
  }

  [[noreturn]] void fail(std::string_view action) const {
    const int code = errno;
    refuse(fmt::format("cannot {} the journal: {}", action, std::generic_category().message(code)));
  }

  std::string contents() const {
    struct stat status{};
    if (::fstat(file_.get(), &status) != 0) fail("read");
    if (!S_ISREG(status.st_mode)) refuse("a journal must be a regular file");
    if (std::cmp_greater(status.st_size, longest_file)) refuse("a journal may be at most 256 MiB long");
    std::string text(status.st_size, '\0');
    for (std::size_t done = 0; done < text.size();) {
      const ssize_t got = ::read(file_.get(), text.data() + done, text.size() - done);
      if (got == 0) refuse("the journal shrank while it was read");
      if (got < 0 && errno != EINTR) fail("read");
      done += std::max<ssize_t>(got, 0);
    }
    return text;
  }

  void sync_folder() const {
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::canonical(path_, error).parent_path();
    const detail::Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (opened.get() < 0 || ::fsync(opened.get()) != 0) fail("sync the folder of");
  }

  /// Synced by itself, so that a power cut cannot leave the next record with the end of the torn one.
  void drop_torn_record() const {
    if (::ftruncate(file_.get(), static_cast<off_t>(text_.bytes)) != 0) fail("write");
    if (::fdatasync(file_.get()) != 0) fail("sync");
  }

  std::string path_;
  detail::Descriptor file_;
  detail::JournalText text_;
  bool may_be_torn_ = true;
};

FileJournal::FileJournal(std::string path) : file_(std::make_unique<File>(std::move(path))) {}

FileJournal::~FileJournal() = default;

std::vector<std::string> FileJournal::read() { return file_->records(); }

void FileJournal::append(const std::string& record) { file_->append(record); }

std::string FileJournal::name() const { return file_->path(); }

}  // namespace brownout::resilience
