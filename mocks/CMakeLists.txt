# The history stands alone, so that checks and reports can read one without linking a server.
brownout_library(brownout_history duration.cpp)
