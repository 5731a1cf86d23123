// Signing in with a token, and out again.

import { call, storedToken } from "../api";
import { button, type Child, fill, h } from "../dom";
import { link, type Page } from "../page";
import { code, heading, section } from "../widgets";
import { capitalized } from "../wording";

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
    h("label", {}, h("span", {}, "Token"), input),
    h("button", {}, "Sign in"),
    storedToken.get() && signOut(),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    tryToken(input.value.trim()).catch((error: unknown) =>
      fill(problem, capitalized(error instanceof Error ? error.message : String(error))),
    );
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
      h("p", { class: "controls" }, h("a", { href: link("") }, "Projects"), signOut()),
    ),
  ];
}

/** For the bar. It stays hidden on a server without tokens. */
export function accountLink(): HTMLElement {
  const anchor = h("a", { class: "account", href: link("account"), hidden: true });
  call("GetStatus", {}).then(
    ({ requires_tokens, token }) => {
      fill(anchor, token ? "Account" : "Sign in");
      anchor.hidden = !requires_tokens;
    },
    // The view shows the same failure.
    () => anchor.remove(),
  );
  return anchor;
}
