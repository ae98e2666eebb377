#pragma once

#include "mocks/fault.hpp"

namespace brownout::faults {

FaultPointer status(Settings& settings);
FaultPointer rate_limit(Settings& settings);
FaultPointer delay(Settings& settings);
FaultPointer hang(Settings& settings);
FaultPointer drip(Settings& settings);
FaultPointer reset(Settings& settings);
FaultPointer close(Settings& settings);
FaultPointer refuse(Settings& settings);
FaultPointer blackhole(Settings& settings);
FaultPointer certificate(Settings& settings);
FaultPointer garbage(Settings& settings);
FaultPointer truncate(Settings& settings);
FaultPointer malformed_json(Settings& settings);
FaultPointer wrong_json(Settings& settings);
FaultPointer stream_cut(Settings& settings);

}  // namespace brownout::faults
