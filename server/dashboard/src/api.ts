// Calls the server's JSON routes.

import type { Responses } from "generated/messages";

export interface Request {
  [field: string]: Request | string | number | boolean | undefined;
}

/** The most rows that the server lists at once. */
export const maxPage = 10_000;

export class HttpError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** The token goes in a header and not a cookie, so no other site can have the browser send it. */
export const storedToken = {
  get: () => localStorage.getItem("token") ?? "",
  set: (token: string) => localStorage.setItem("token", token),
};

function flatten(request: Request, prefix = ""): string[][] {
  return Object.entries(request).flatMap(([name, value]) => {
    if (value === undefined || value === "") return [];
    if (typeof value === "object") return flatten(value, `${prefix}${name}.`);
    return [[prefix + name, String(value)]];
  });
}

/** A server that hangs is an error too, and not a page that loads for good. */
const patienceSeconds = 30;

export async function call<Name extends keyof Responses>(
  name: Name,
  request: Request,
  signal?: AbortSignal,
  token = storedToken.get(),
): Promise<Responses[Name]> {
  const query = new URLSearchParams(flatten(request)).toString();
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const timeout = AbortSignal.timeout(1000 * patienceSeconds);
  const options = { signal: signal ? AbortSignal.any([signal, timeout]) : timeout, headers };
  const response = await fetch(`api/v1/${name}?${query}`, options).catch(() => {
    throw new Error(
      timeout.aborted
        ? `the server did not answer in ${patienceSeconds} seconds`
        : "the server cannot be reached",
    );
  });
  if (response.ok) return (await response.json()) as Responses[Name];
  // A proxy in between may answer with something other than JSON.
  const body = (await response.json().catch(() => ({}))) as { message?: string };
  throw new HttpError(body.message ?? `the server answered ${response.status}`, response.status);
}

/** A handler for `catch` that turns a 404 into undefined, and throws any other error again. */
export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof HttpError && error.status === 404) return undefined;
  throw error;
}

/** Whether the same call may work later, as after the server has restarted. */
export const mayPass = (error: unknown) =>
  !(error instanceof HttpError) || [502, 503, 504].includes(error.status);

/** Returns a glob that matches `text`. A wildcard replaces what is too long for a URL. */
export function exactGlob(text: string): string {
  const kept = text.slice(0, 1500);
  return kept.replace(/[\\*?[\]{}]/g, "\\$&") + (kept === text ? "" : "*");
}
