#pragma once

#include <memory>
#include <string>

#include <boost/json/value.hpp>

namespace valijson {
class Schema;
}

namespace brownout {

class JsonSchema {
 public:
  /// Throws std::runtime_error if it is none.
  explicit JsonSchema(const boost::json::value& schema);

  /// The first way in which the value breaks it. Empty if it fits.
  std::string problem_with(const boost::json::value& value) const;

 private:
  std::shared_ptr<valijson::Schema> schema_;
  bool has_patterns_ = false;
};

}  // namespace brownout
