#include "reports/files.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>
#include <sstream>

#include <gmock/gmock.h>

#include "core/model/json/results_json.hpp"
#include "tests/reports/samples.hpp"

namespace brownout {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Key;
using testing::Pair;

auto throws_naming(const std::string& part) {
  return testing::ThrowsMessage<std::system_error>(testing::HasSubstr(part));
}

/// While it lives, a write past `bytes` fails half done, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_{std::signal(SIGXFSZ, SIG_IGN)} {
    ::getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit{bytes, earlier_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit earlier_{};
};

class Files : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
      std::ostringstream text;
      if (entry.is_regular_file()) text << std::ifstream{entry.path()}.rdbuf();
      files[entry.path().filename()] = text.str();
    }
    return files;
  }

  fs::path folder = fs::path{testing::TempDir()} / ("brownout-files-" + std::to_string(::getpid()));
};

TEST_F(Files, ReportsGoIntoAFolderThatIsMadeForThem) {
  write_reports(samples::suite(), folder);
  EXPECT_THAT(contents(), ElementsAre(Key("index.html"), Key("junit.xml"),
                                      Pair("results.json", render_json(samples::suite())),
                                      Key("results.sarif"), Key("summary.md")));
}

TEST_F(Files, AFullDiskLeavesTheEarlierFileAndNothingElse) {
  write_whole(folder / "baseline.json", "earlier");
  const auto overfill = [&] {
    const FileSizeLimit limit{1000};
    write_whole(folder / "baseline.json", std::string(5000, 'x'));
  };
  EXPECT_THAT(overfill, throws_naming("baseline.json"));
  EXPECT_THAT(contents(), ElementsAre(Pair("baseline.json", "earlier")));
}

TEST_F(Files, NoReportIsReplacedUnlessAllCanBe) {
  write_reports(samples::suite(), folder);
  fs::remove(folder / "summary.md");
  fs::create_directory(folder / "summary.md");
  const auto earlier = contents();
  EXPECT_THAT([&] { write_reports(samples::everything(), folder); }, throws_naming("summary.md"));
  EXPECT_EQ(contents(), earlier);
}

TEST_F(Files, ALinkIsFollowedAndAPipeIsLeftAlone) {
  write_whole(folder / "real", "earlier");
  fs::permissions(folder / "real", fs::perms::owner_all);
  fs::create_symlink("real", folder / "link");
  write_whole(folder / "link", "later");
  EXPECT_THAT(contents(), ElementsAre(Pair("link", "later"), Pair("real", "later")));
  EXPECT_EQ(fs::status(folder / "real").permissions(), fs::perms::owner_all);

  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { write_whole(folder / "pipe", "x"); }, throws_naming("not a regular file"));
  EXPECT_THAT([&] { write_whole(folder / "real" / "below", "x"); }, throws_naming("below"));
}

}  // namespace
}  // namespace brownout
