// The fields that the dashboard reads of the messages in proto/, which documents them.

/** Protobuf's JSON spells a 64-bit integer as a string. */
export type Int64 = string;

export interface Totals {
  variables: Int64;
  scope_bytes: Int64;
  covered_bytes: Int64;
  available_bytes: Int64;
  register_bytes: Int64;
  memory_bytes: Int64;
  computed_bytes: Int64;
  constant_bytes: Int64;
  entry_value_bytes: Int64;
  unresolved_entry_value_bytes: Int64;
  partial_bytes: Int64;
  scope_calls: Int64;
  available_calls: Int64;
  scope_lines: Int64;
  available_lines: Int64;
  source_variables: Int64;
  histogram: Int64[];
}

export interface Count {
  name: string;
  value: Int64;
}

export interface Audit {
  name: string;
  counts: Count[];
  failed: boolean;
}

export interface Finding {
  kind: string;
  unit: string;
  file: string;
  line: number;
  function: string;
  linkage_name: string;
  variable: string;
  pass: string;
  message: string;
  lines: number[];
  counts: Count[];
  listing: string[];
}

export interface VariantResult {
  name: string;
  code_digest: string;
  totals: Totals;
  flags: string[];
  code_mismatches: string[];
  sizes?: { code_bytes: Int64; location_list_bytes: Int64 };
  audits: Audit[];
}

export interface UnitResult {
  path: string;
  message: string;
}

export interface Run {
  id: Int64;
  state: `STATE_${"RUNNING" | "COMPLETE" | "PARTIAL" | "FAILED" | "CANCELLED"}`;
  project: string;
  series: string;
  commit: string;
  branch: string;
  variants: VariantResult[];
  progress: { units: number; finished: number; failed: number; reused: number };
  notes: string[];
  setup?: { toolchain?: { version: string }; target: string; flags: string[] };
  submitted_time: Int64;
  hold_up: string;
  detail_expired: boolean;
  outranked_by: Int64;
}

export interface TrendPoint {
  commit: string;
  variant: string;
  totals: Totals;
  run_id: Int64;
  time: Int64;
  subject: string;
  partial: boolean;
  fewer_units: boolean;
  changes: string[];
}

export interface Trend {
  series: string;
  branch: string;
  points: TrendPoint[];
  truncated: boolean;
}

export interface FileRow {
  file: string;
  totals: Totals;
}

export interface FunctionRow extends FileRow {
  function: string;
  linkage_name: string;
  line: number;
}

export interface LineRow {
  line: number;
  stops: Int64;
  available_stops: Int64;
  location: string;
  location_varies: boolean;
}

export interface VariableRow extends FunctionRow {
  name: string;
  ordinal: number;
  is_parameter: boolean;
  lines: LineRow[];
}

export interface Score {
  covered: Int64;
  total: Int64;
}

export interface Shift {
  lost: Int64;
  gained: Int64;
  total: Int64;
}

export interface Change {
  base: Score;
  head: Score;
  shift: Shift;
}

export interface VariableChange extends Change {
  variable: VariableRow;
  cause: string;
}

export type FunctionChange = Change & Omit<FunctionRow, "totals">;

export interface Comparison extends Change {
  basis: "BASIS_BYTES" | "BASIS_LINES";
  same_code: boolean;
  base_totals: Totals;
  head_totals: Totals;
  function_losses: FunctionChange[];
  function_gains: FunctionChange[];
  function_loss_count: Int64;
  function_gain_count: Int64;
  losses: VariableChange[];
  gains: VariableChange[];
  loss_count: Int64;
  gain_count: Int64;
  matched_variables: Int64;
  added_variables: Int64;
  removed_variables: Int64;
}

export interface CompareResponse {
  base: Run;
  head: Run;
  base_variant: string;
  head_variant: string;
  comparison: Comparison;
  verdict: string;
  notes: string[];
}

export interface Project {
  name: string;
  series: string[];
}

export interface ServerStatus {
  requires_tokens: boolean;
  token?: { id: Int64; project: string; scopes: string[]; name: string };
}

/** What each call returns. */
export interface Responses {
  GetStatus: ServerStatus;
  ListProjects: { projects: Project[] };
  ListBranches: { branches: string[] };
  ListRuns: { runs: Run[]; next_page_token: string };
  GetReport: Run;
  ListUnits: { units: UnitResult[] };
  ListFiles: { files: FileRow[]; total: Int64 };
  ListFunctions: { functions: FunctionRow[]; total: Int64 };
  ListVariables: { variables: VariableRow[]; total: Int64 };
  ListFindings: { findings: Finding[]; total: Int64 };
  GetSource: { lines: string[] };
  Compare: CompareResponse;
  GetTrend: Trend;
}
