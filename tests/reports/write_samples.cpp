// Writes the reports of the samples into a folder, for the browser test and for looking at.
#include <cstdio>
#include <stdexcept>

#include "reports/files.hpp"
#include "tests/reports/samples.hpp"

int main(int argc, char** argv) try {
  using namespace brownout;
  if (argc != 2) throw std::invalid_argument{"usage: write_sample_reports FOLDER"};
  const std::filesystem::path folder{argv[1]};
  write_reports(samples::everything(), folder / "everything");
  write_reports(samples::everything_saying(samples::hostile_text()), folder / "hostile");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
