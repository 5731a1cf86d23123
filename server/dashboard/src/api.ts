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

export async function call<Name extends keyof Responses>(
  name: Name,
  request: Request,
  signal?: AbortSignal,
  token = storedToken.get(),
): Promise<Responses[Name]> {
  const query = new URLSearchParams(flatten(request)).toString();
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/v1/${name}?${query}`, { signal, headers }).catch(() => {
    throw new Error("the server cannot be reached");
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

/** Returns a glob that matches `text`. A wildcard replaces what is too long for a URL. */
export function exactGlob(text: string): string {
  const kept = text.slice(0, 1500);
  return kept.replace(/[\\*?[\]{}]/g, "\\$&") + (kept === text ? "" : "*");
}

export const substringGlob = (text: string) => text && `*${exactGlob(text)}*`;
