import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../../shared/protocol/limits.ts";
import { FLEET } from "../../../shared/protocol/names.ts";
import { buttonsOf, MessageBlocks, nodesOf, pingsOf, textOf, View } from "../../../test/harness/slack-blocks.ts";
import { sampleCards } from "../../../test/harness/slack-samples.ts";
import { markdownPages } from "./markdown.ts";
import { requestCard } from "./request.ts";

const shown = (markdown) => textOf({ blocks: markdownPages(markdown, 10_000) });

function expectValid({ messages, views }) {
  for (const { text, blocks } of Object.values(messages)) {
    MessageBlocks.parse(blocks);
    expect(JSON.stringify(blocks).length).toBeLessThan(13_000);
    expect(text.length).toBeLessThan(4000);
  }
  for (const view of Object.values(views)) View.parse(view);
}

describe("every card", () => {
  it.each(["", " ", "<&>", "😀", "`a` **b** ", "- a\n", '\\"\u0001'])(
    "is within Slack's limits when each text is %j many times over",
    (text) => {
      expectValid(sampleCards(() => text.repeat(3200 / (text.length || 1))));
    },
  );

  it("keeps broadcasts, mentions and disguised links inert", () => {
    const hostile = "<!channel> @here <@U0VICTIM> <!subteam^S1> <https://evil.example|github.com> [github.com](https://evil.example)";
    const { messages, views } = sampleCards((text) => `${hostile} ${text}`);
    for (const card of [...Object.values(messages), ...Object.values(views)]) {
      expect(pingsOf(card).filter((ping) => ping !== "U0LEAD")).toEqual([]);
      for (const node of nodesOf(card.blocks)) {
        if (node.type === "mrkdwn") expect(node.text).not.toContain("<https://evil");
        if (node.type === "link") expect(node.text).toBeUndefined();
      }
    }
  });
});

it("offers Approve on a question only when it proposes a step", () => {
  const question = { id: "r1", kind: "question", state: "open", mission: "m1", project: "api", revision: "", by: FLEET };
  const labels = (more) =>
    buttonsOf(requestCard({ ...question, title: "Go on?", effect: "Approving is not needed.", body: "", ...more }, [])).map(
      ({ text }) => text.text,
    );
  expect([labels({}), labels({ approvable: true })]).toEqual([["Answer"], ["Answer", "Approve"]]);
});

describe("Markdown", () => {
  it("becomes Slack's own styles, lists and code", () => {
    const [{ elements }] = markdownPages(
      "# Plan\r\n\r\n3. **bold** `code`\r\n   - inner\r\n\r\n> quoted\r\n\r\n```ts\r\na < b\r\n```",
      10_000,
    );
    expect(elements).toMatchObject([
      { type: "rich_text_section", elements: [{ text: "Plan", style: { bold: true } }] },
      { style: "ordered", offset: 2, elements: [{ elements: [{ style: { bold: true } }, { text: " " }, { style: { code: true } }] }] },
      { style: "bullet", indent: 1 },
      { type: "rich_text_quote", elements: [{ text: "quoted" }] },
      { type: "rich_text_preformatted", elements: [{ text: "a < b" }] },
    ]);
  });

  it.each([
    "1. step\n\n   ```\n   HIDDEN\n   ```",
    "> - HIDDEN",
    "<!-- HIDDEN -->",
    "[unused]: HIDDEN",
    "[^1]: HIDDEN",
    '[a](https://example.com "HIDDEN")',
    "![HIDDEN](https://example.com/a.png)",
    "![HIDDEN][x]\n\n[x]: https://example.com/a.png",
    "```sh HIDDEN\nls\n```",
    "| a |\n|-|\n| b | HIDDEN |",
    "[a](javascript:HIDDEN)",
    `${"[".repeat(100)}HIDDEN${"](a)".repeat(100)}`,
    ...[19, 20, 21].map((depth) => `${"- ".repeat(depth)}HIDDEN`),
    ...[38, 39, 40, 41, 6000].map((depth) => `${">".repeat(depth)} HIDDEN`),
  ])("hides nothing from an approver (%#)", (markdown) => {
    expect(shown(markdown)).toContain("HIDDEN");
  });

  it("aligns tables, ticks boxes, and links addresses but not file names", () => {
    expect(shown("| a | `b` |\n|-|-|\n| long | c \\| d |")).toBe("a     b\n────  ─────\nlong  c | d");
    const [page] = markdownPages("- [x] README.md\n- [ ] https://example.com/a_b_c.", 10_000);
    expect(page.elements[0].elements.map(({ elements }) => elements)).toMatchObject([
      [{ text: "☑ README.md" }],
      [{ text: "☐ " }, { type: "link", url: "https://example.com/a_b_c" }, { text: "." }],
    ]);
  });

  it.each(["*_", "a]", ">"])("reads the longest text that is all %j to its end", (piece) => {
    expect(shown(`${piece.repeat(LIMITS.plan / piece.length)} END`).slice(-100)).toContain("END");
  });

  it("shows where a link leads", () => {
    expect(shown("[github.com](https://evil.example)")).toBe("github.com (https://evil.example)");
  });

  it("gives valid pages that hold every word, whatever the text", () => {
    const marks = fc.constantFrom("\n", "\n\n", "- ", "1. ", "> ", "# ", "**", "`", "```\n", "|", "  ", "[", "]", "<b>", "😀".repeat(400));
    fc.assert(
      fc.property(fc.array(marks, { maxLength: 60, size: "max" }), (parts) => {
        const pages = markdownPages(parts.map((part, index) => `${part} w${index}w\n${part}`).join(""), 3000);
        for (const page of pages) MessageBlocks.parse([page]);
        const text = textOf({ blocks: pages });
        for (const index of parts.keys()) expect(text).toContain(`w${index}w`);
      }),
      { seed: 5, numRuns: 60 },
    );
  });
});
