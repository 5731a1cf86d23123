add_unit_suite(server
  SOURCES base_choice_test.cpp history_test.cpp job_queue_test.cpp planning_test.cpp store_test.cpp
  LIBRARIES dwarfcov_client)
