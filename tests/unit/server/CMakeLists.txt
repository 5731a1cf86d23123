add_unit_suite(server
  SOURCES planning_test.cpp store_test.cpp
  LIBRARIES dwarfcov_client)
