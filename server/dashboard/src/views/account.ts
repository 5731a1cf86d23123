// Signs the user in with a token, and out again.

import { call, HttpError, storedToken } from "../api";
import { button, type Child, fill, h } from "../dom";
import { link, type Page } from "../page";
import { anchor, code, heading, labelled, section } from "../widgets";
import { capitalized, errorText } from "../wording";

/** Loads the page afresh, so that nothing read with the old token stays. */
function switchTo(token: string): void {
  storedToken.set(token);
  location.reload();
}

const signOut = () => button("Sign out", () => switchTo(""));

async function tryToken(token: string): Promise<void> {
  if (!/^dwc_[0-9a-f]{64}$/.test(token)) throw new Error("a token is dwc_ and 64 digits");
  await call("GetStatus", {}, undefined, token);
  switchTo(token);
}

/** The URL stays as it is, so the user arrives where they meant to go. */
export function signIn(reason: string): Child {
  const input = h("input", { type: "password", autocomplete: "current-password", required: true });
  const problem = h("p", { class: "loss", role: "alert" });
  const form = h(
    "form",
    { class: "controls" },
    labelled("Token", input),
    h("button", {}, "Sign in"),
    storedToken.get() && signOut(),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    tryToken(input.value.trim()).catch((error: unknown) => fill(problem, errorText(error)));
  });
  const command = code("dwarfcov token create --project NAME --scope read");
  const hint = ["An admin makes a token with ", command, ". It is kept in this browser."];
  return [heading("Sign in"), section(capitalized(reason), hint, form, problem)];
}

export async function accountView(page: Page): Promise<Child> {
  const { token } = await page.call("GetStatus", {});
  if (!token) return signIn("without a token, you see public projects only");
  const rights = `Scopes: ${token.scopes.join(", ")}, on ${token.project || "all projects"}.`;
  return [
    heading("Signed in"),
    section(
      token.name || `Token ${token.id}`,
      rights,
      h("p", { class: "controls" }, anchor(link(""), "Projects"), signOut()),
    ),
  ];
}

/** Clears this tab once its token is gone, whether another tab signed out or an admin revoked it. */
export function watchSession(): void {
  addEventListener("storage", ({ key }) => {
    if (key === "token" || key === null) location.reload();
  });
  let wasValid = false;
  const check = () => {
    call("GetStatus", {}).then(
      () => (wasValid = true),
      (error: unknown) => {
        if (wasValid && error instanceof HttpError && error.status === 401) location.reload();
      },
    );
  };
  if (!storedToken.get()) return;
  check();
  setInterval(check, 2000);
}

/** Makes the top bar's link to the account. It stays hidden on a server without tokens. */
export function accountLink(): HTMLElement {
  const element = h("a", { class: "account", href: link("account"), hidden: true });
  call("GetStatus", {}).then(
    ({ requires_tokens, token }) => {
      fill(element, token ? "Account" : "Sign in");
      element.hidden = !requires_tokens;
    },
    // The view shows the same failure.
    () => element.remove(),
  );
  return element;
}
