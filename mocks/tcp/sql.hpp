#pragma once

#include "mocks/tcp/statements.hpp"

namespace brownout {

/// As PostgreSQL's own parser reads them. What that does not take goes by its first word.
std::vector<Statement> statements_of_sql(const std::string& sql);

}  // namespace brownout
