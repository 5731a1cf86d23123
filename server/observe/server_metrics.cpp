#include "server/observe/server_metrics.h"

#include "dwarfcov/v1/admin.pb.h"
#include "dwarfcov/v1/run.pb.h"

#include <fstream>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

uint64_t resident_bytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

void add_tips(prometheus::Registry &registry, const std::vector<v1::Trend> &tips) {
  auto family = [&](const std::string &name, const std::string &help) -> auto & {
    return prometheus::BuildGauge().Name("dwarfcov_" + name).Help(help).Register(registry);
  };
  auto &coverage = family("coverage_ratio", "Byte coverage at the tip of a default branch");
  auto &lines = family("line_coverage_ratio", "Line coverage there");
  auto &regressed =
      family("tip_regressed", "Whether the gate fails that commit; absent if it was not compared");
  auto &partial = family("tip_partial", "Whether some units of that commit failed");
  for (const v1::Trend &tip : tips)
    for (const v1::TrendPoint &point : tip.points()) {
      prometheus::Labels labels = {
          {"project", tip.project()}, {"series", tip.series()}, {"branch", tip.branch()}};
      partial.Add(labels).Set(point.partial());
      if (point.base_run_id() != 0)
        regressed.Add(labels).Set(point.verdict() == v1::TrendPoint::VERDICT_REGRESSED);
      labels["variant"] = point.variant();
      const v1::Totals &totals = point.totals();
      if (totals.scope_bytes() != 0)
        coverage.Add(labels).Set(static_cast<double>(totals.covered_bytes()) /
                                 totals.scope_bytes());
      if (totals.scope_lines() != 0)
        lines.Add(labels).Set(static_cast<double>(totals.available_lines()) / totals.scope_lines());
    }
}

} // namespace

struct ServerMetrics::Families {
  using Counters = prometheus::Family<prometheus::Counter>;
  Counters &counters(const std::string &name, const std::string &help) {
    return prometheus::BuildCounter().Name("dwarfcov_" + name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  Counters &calls = counters("calls_total", "Calls over gRPC and HTTP, by status code");
  Counters &jobs = counters("jobs_total", "Jobs whose result was committed");
  Counters &retries = counters("job_retries_total", "Jobs that had to be handed out again");
  Counters &runs = counters("runs_total", "Submitted runs that ended");
  prometheus::Family<prometheus::Histogram> &durations = prometheus::BuildHistogram()
                                                             .Name("dwarfcov_call_seconds")
                                                             .Help("How long calls took")
                                                             .Register(registry);
};

ServerMetrics::ServerMetrics(bool enabled) {
  if (!enabled)
    return;
  families = std::make_unique<Families>();
  // A rate cannot be taken of a counter that starts with its first event.
  for (const char *outcome : {"compiled", "failed", "reused"})
    families->jobs.Add({{"outcome", outcome}});
  for (const char *cause : {"worker_lost", "broker_lost", "released"})
    families->retries.Add({{"cause", cause}});
  for (const char *state : {"complete", "partial", "failed", "cancelled"})
    families->runs.Add({{"state", state}});
}

ServerMetrics::~ServerMetrics() = default;

void ServerMetrics::count_call(const std::string &method, const std::string &code, double seconds) {
  if (!families)
    return;
  families->calls.Add({{"method", method}, {"code", code}}).Increment();
  families->durations
      .Add({{"method", method}},
           prometheus::Histogram::BucketBoundaries{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60})
      .Observe(seconds);
}

void ServerMetrics::count_job(const std::string &outcome) {
  if (families)
    families->jobs.Add({{"outcome", outcome}}).Increment();
}

void ServerMetrics::count_retry(const std::string &cause) {
  if (families)
    families->retries.Add({{"cause", cause}}).Increment();
}

void ServerMetrics::count_run(const std::string &state) {
  if (families)
    families->runs.Add({{"state", state}}).Increment();
}

std::string ServerMetrics::text(const v1::Load &load, const std::vector<v1::Trend> &tips) {
  prometheus::Registry now;
  auto gauge = [&](const std::string &name, const std::string &help, double value) {
    prometheus::BuildGauge().Name(name).Help(help).Register(now).Add({}).Set(value);
  };
  uint64_t slots = load.local_slots();
  for (const v1::WorkerStatus &worker : load.workers())
    slots += worker.slots();
  gauge("dwarfcov_running_runs", "Runs that have not ended", load.running_runs());
  gauge("dwarfcov_waiting_jobs", "Jobs that nobody has taken", load.waiting_jobs());
  gauge("dwarfcov_running_jobs", "Jobs being compiled", load.running_jobs());
  gauge("dwarfcov_workers", "Worker processes that are alive", load.workers_size());
  gauge("dwarfcov_slots", "Units that the server and its workers can compile at once", slots);
  gauge("dwarfcov_problems", "Faults that hold up runs", load.problems_size());
  if (load.has_broker())
    gauge("dwarfcov_broker_up", "Whether the broker works", load.broker_works());
  gauge("dwarfcov_database_bytes", "The database's size", load.database_bytes());
  gauge("process_resident_memory_bytes", "The server's memory", resident_bytes());
  add_tips(now, tips);
  prometheus::TextSerializer serializer;
  return serializer.Serialize(families->registry.Collect()) + serializer.Serialize(now.Collect());
}

} // namespace dwarfcov
