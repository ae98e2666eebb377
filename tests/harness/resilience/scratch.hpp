#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

namespace brownout::resilience::test {

/// A file's path in a folder that goes with the test.
class ScratchFile {
 public:
  ScratchFile() : folder_(testing::TempDir() + "resilience-XXXXXX") {
    if (!::mkdtemp(folder_.data())) throw std::runtime_error("cannot make " + folder_);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path() const { return folder_ + "/journal"; }
  void write(const std::string& text) const { std::ofstream(path(), std::ios::binary) << text; }

  std::string read() const {
    std::ostringstream text;
    text << std::ifstream(path(), std::ios::binary).rdbuf();
    return text.str();
  }

 private:
  std::string folder_;
};

/// The exit code of a forked child that runs `work`, or minus the signal that killed it.
inline int in_child(const std::function<int()>& work) {
  const pid_t child = ::fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) {
    try {
      ::_exit(work());
    } catch (...) {
      ::_exit(99);
    }
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace brownout::resilience::test
