brownout_library(brownout_subjects command.cpp descriptor.cpp keeper.cpp launcher.cpp output.cpp process.cpp
                 service.cpp workflow.cpp workflow_call.cpp workflow_loop.cpp workflow_plan.cpp
                 workflow_replies.cpp workflow_requests.cpp)
target_link_libraries(brownout_subjects PUBLIC brownout_clocks PRIVATE brownout::resilience)
# g++ 12 raises this for any lambda in a coroutine in a unity build.
target_compile_options(brownout_subjects PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
