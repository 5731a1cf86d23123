groups:
  - name: dwarfcov
    rules:
      - alert: DwarfcovTipRegressed
        expr: dwarfcov_tip_regressed == 1
        annotations:
          summary: The tip of {{ $labels.branch }} in {{ $labels.project }} fails the gate. Ask `dwarfcov trend`.
      - alert: DwarfcovRunsHeldUp
        expr: dwarfcov_problems > 0
        for: 5m
        annotations:
          summary: The disk, the broker or a lack of workers holds up runs. Ask `dwarfcov doctor`.
      - alert: DwarfcovLosingWorkers
        expr: increase(dwarfcov_job_retries_total{cause="worker_lost"}[30m]) > 5
        annotations:
          summary: Workers die with jobs in hand, most likely for lack of memory.
      - alert: DwarfcovInternalErrors
        expr: increase(dwarfcov_calls_total{code="INTERNAL"}[10m]) > 0
        annotations:
          summary: Calls fail inside the server. Its log has the cause.
