#pragma once

#include <string_view>

#include "harness/frames/stack.hpp"

// What Go and the JVM print on SIGQUIT: the stack of every goroutine or thread.
namespace brownout {

/// The JVM goes on after it. Go ends, but its parent may not.
bool has_whole_dump(std::string_view output);

/// The stack that waits for a reply. Empty unless all that do are alike.
Stack waiting_stack_in(std::string_view output);

}  // namespace brownout
