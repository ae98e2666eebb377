#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/search/audit/audit.hpp"

namespace brownout {

/// The upstreams of an audit, as the text of a file. `hosts` are those to intercept.
std::string upstreams_text(const AuditTarget& target, const std::vector<std::string>& hosts);

/// The hosts for the run that finds out what a lone star stands for: with those of the known APIs, since a
/// program might not get past one that gave the default reply.
std::vector<std::string> hosts_to_try(const std::vector<std::string>& patterns);

/// Each name that was reached in that run gets an upstream of its own. The star stays for names that only a
/// fault brings out.
std::vector<std::string> hosts_to_audit(const AuditTarget& target, const std::set<std::string>& reached);

}  // namespace brownout
