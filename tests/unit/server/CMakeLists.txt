add_unit_suite(server
  SOURCES job_queue_test.cpp planning_test.cpp store_test.cpp
  LIBRARIES dwarfcov_client)
