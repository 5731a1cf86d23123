// The server's metrics for Prometheus. Only the gauges of default branches have names that a user
// chose as labels.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace dwarfcov {

namespace v1 {
class Load;
class Trend;
} // namespace v1

class ServerMetrics {
public:
  /// A service inside a client command has nobody to read its metrics, so it disables them.
  explicit ServerMetrics(bool enabled);
  ~ServerMetrics();

  void count_call(const std::string &method, const std::string &code, double seconds);
  /// `outcome` is "compiled", "failed" or "reused".
  void count_job(const std::string &outcome);
  /// `cause` is "worker_lost", "broker_lost" or "released".
  void count_retry(const std::string &cause);
  void count_run(const std::string &state);

  /// `tips` has a trend of one commit for each default branch, with the gate's verdict.
  std::string text(const v1::Load &load, const std::vector<v1::Trend> &tips);

private:
  struct Families;
  std::unique_ptr<Families> families;
};

} // namespace dwarfcov
