add_library(dwarfcov_broker STATIC broker.cpp)
target_link_libraries(dwarfcov_broker PUBLIC dwarfcov_options PRIVATE nats)
