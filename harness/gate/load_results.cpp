#include "harness/gate/load_results.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/read_file.hpp"
#include "core/model/json/results_json.hpp"

namespace brownout {

Results load_results(const std::string& file) {
  constexpr std::size_t most_bytes = std::size_t{2} << 30;
  try {
    return read_results(as_plain_utf8(read_file(file, most_bytes)));
  } catch (const std::runtime_error& error) {
    throw BadInput(fmt::format("cannot read {}: {}", file, error.what()));
  }
}

}  // namespace brownout
