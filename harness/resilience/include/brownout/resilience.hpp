#pragma once

// The whole library but for what needs Boost or libcurl: asio.hpp, beast.hpp and curl.hpp.
#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/fallback.hpp>
#include <brownout/resilience/http.hpp>
#include <brownout/resilience/journal.hpp>
#include <brownout/resilience/operation.hpp>
#include <brownout/resilience/pipeline.hpp>
#include <brownout/resilience/reflect.hpp>
#include <brownout/resilience/registry.hpp>
#include <brownout/resilience/rollback.hpp>
#include <brownout/resilience/tools.hpp>
