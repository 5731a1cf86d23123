// The server's metrics for Prometheus. No label holds a name that a user chose.
#pragma once

#include <memory>
#include <string>

namespace dwarfcov {

namespace v1 {
class Load;
}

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

  std::string text(const v1::Load &load);

private:
  struct Families;
  std::unique_ptr<Families> families;
};

} // namespace dwarfcov
