brownout_library(brownout_checks
  check.cpp counts.cpp evidence.cpp expectations.cpp judge.cpp schedule.cpp score.cpp spread.cpp
  curve.cpp infer_schedule.cpp inference.cpp
  attempt_limit.cpp attempt_timeout.cpp backoff.cpp breaker.cpp connections.cpp effects.cpp finishes.cpp honest.cpp
  in_time.cpp jitter.cpp no_duplicates.cpp no_orphans.cpp no_stray_undo.cpp outcome.cpp output.cpp requests.cpp
  retry_after.cpp same_request.cpp stable_key.cpp stops_on_permanent.cpp undo_order.cpp undo_retried.cpp
  verifies_certificate.cpp)
target_link_libraries(brownout_checks PUBLIC brownout_reports PRIVATE Boost::json)
