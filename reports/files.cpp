#include "reports/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/text.hpp"
#include "core/model/json/results_json.hpp"
#include "reports/html/page.hpp"
#include "reports/junit.hpp"
#include "reports/markdown.hpp"
#include "reports/sarif.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;

/// A hidden file beside its target, which either takes the target's name or is removed.
class StagedFile {
 public:
  explicit StagedFile(fs::path path) : name_{std::move(path)} {
    std::error_code error;
    // A rename would replace a symbolic link, or a device such as /dev/null, instead of writing to it.
    const fs::file_status earlier = fs::status(name_, error);
    if (fs::is_directory(earlier) || !name_.has_filename()) fail(EISDIR);
    if (error == std::errc::filename_too_long || error == std::errc::too_many_symbolic_link_levels)
      fail(error.value());
    if (fs::is_other(earlier)) fail(EINVAL, ", which is not a regular file");
    target_ = fs::exists(earlier) ? fs::canonical(name_, error) : fs::absolute(name_, error);
    if (!error) fs::create_directories(target_.parent_path(), error);
    if (error) fail(error.value());
    open_hidden();
    if (fs::exists(earlier)) ::fchmod(descriptor_, static_cast<mode_t>(earlier.permissions()));
  }

  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  ~StagedFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
    if (!hidden_.empty()) ::unlink(hidden_.c_str());
  }

  void append(std::string_view text) {
    while (!text.empty()) {
      const ssize_t written = ::write(descriptor_, text.data(), text.size());
      if (written < 0 && errno != EINTR) fail(errno);
      if (written > 0) text.remove_prefix(written);
    }
  }

  /// A network file system may report a full disk only here.
  void finish(std::string_view last_text = {}) {
    append(last_text);
    if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  }

  void publish() {
    if (std::rename(hidden_.c_str(), target_.c_str()) != 0) fail(errno);
    hidden_.clear();
  }

 private:
  void open_hidden() {
    static std::atomic<unsigned> serial{0};
    // A name may be taken by a killed process that had this one's id, as is usual in containers.
    do {
      hidden_ = target_.parent_path() / fmt::format(".brownout-{}-{}.tmp", ::getpid(), serial++);
      descriptor_ = ::open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor_ < 0 && errno == EEXIST);
    if (descriptor_ < 0) fail(errno);
  }

  [[noreturn]] void fail(int cause, std::string_view remark = {}) const {
    throw std::system_error{cause, std::generic_category(),
                            fmt::format("cannot write {}{}", escape_controls(name_.string()), remark)};
  }

  fs::path name_;
  fs::path target_;
  fs::path hidden_;
  int descriptor_ = -1;
};

}  // namespace

void write_whole(const fs::path& path, std::string_view text) {
  StagedFile file{path};
  file.finish(text);
  file.publish();
}

void require_writable(const fs::path& path) try {
  StagedFile{path}.finish();
} catch (const std::system_error& error) {
  if (error.code() == std::errc::no_space_on_device || error.code().value() == EDQUOT) throw;
  throw BadInput(error.what());
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  if (first.empty() || second.empty()) return false;
  std::error_code ignored;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  return fs::equivalent(first, second, ignored) ||
         (!resolved(first).empty() && resolved(first) == resolved(second));
}

void write_reports(const Results& results, const fs::path& folder) {
  StagedFile json{folder / "results.json"};
  stream_json(results, [&](std::string_view piece) { json.append(piece); });
  json.finish();
  StagedFile page{folder / "index.html"};
  page.finish(render_html(results));
  StagedFile junit{folder / "junit.xml"};
  junit.finish(render_junit(results));
  StagedFile summary{folder / "summary.md"};
  summary.finish(render_markdown(results));
  StagedFile sarif{folder / "results.sarif"};
  sarif.finish(render_sarif(results));
  for (StagedFile* file : {&page, &junit, &summary, &sarif, &json}) file->publish();
}

}  // namespace brownout
