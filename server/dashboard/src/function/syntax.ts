// Highlights the keywords, comments and literals of C and C++.

import { type Child, h } from "../dom";

const keywords = new Set(
  (
    "auto bool break case catch char class const constexpr continue default delete do double else " +
    "enum extern float for goto if inline int long namespace new register return short signed " +
    "sizeof static struct switch template throw try typedef union unsigned using void volatile while"
  ).split(" "),
);

const token =
  /\/\*[^]*?(?:\*\/|$)|\/\/.*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n]){1,4}'|\w+|[^\w"'/]+|[^]/g;

function classOf(text: string): string | undefined {
  if (/^\/[/*]/.test(text)) return "comment";
  if (/^("|'.|\d)/.test(text)) return "literal";
  return keywords.has(text) ? "keyword" : undefined;
}

/** Returns the tokens of each line. Names in `variables` are tagged for later highlighting. */
export function highlight(lines: string[], variables: Set<string>): Child[][] {
  const coloured: Child[][] = [[]];
  for (const [text] of lines.join("\n").matchAll(token)) {
    const attributes = { class: classOf(text), "data-variable": variables.has(text) && text };
    const plain = !attributes.class && !attributes["data-variable"];
    text.split("\n").forEach((piece, index) => {
      if (index > 0) coloured.push([]);
      coloured.at(-1)?.push(plain ? piece : h("span", attributes, piece));
    });
  }
  return coloured;
}
