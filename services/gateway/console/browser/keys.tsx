import { type ReactNode, useEffect } from "react";

const SHORTCUTS = {
  i: "Inbox",
  m: "Missions",
  f: "Fleet",
  n: "New mission",
  "j k": "Next or previous row; Enter opens it",
  a: "Go to the decision; Enter confirms it",
  r: "Write a reply, note or answer",
  "/": "Search",
  "t d": "An agent's transcript or diff",
  "Ctrl+Enter": "Send",
  Esc: "Leave a field, or close a dialog",
  "?": "This list",
};

function step(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const focused = rows.findIndex((row) => row === document.activeElement);
  const from = focused === -1 ? rows.findIndex((row) => row.ariaCurrent) : focused;
  rows[from === -1 ? 0 : from + by]?.focus();
}

function press(event: KeyboardEvent): void {
  const { key } = event;
  const target = event.target as HTMLElement;
  if (event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter") target.closest("form")?.querySelector<HTMLElement>("[data-send]")?.click();
    return;
  }
  if (document.querySelector("dialog[open]")) return;
  if (target.matches("input, textarea, select")) {
    if (key !== "Escape") return;
    // Otherwise the browser would also empty a search.
    event.preventDefault();
    return target.blur();
  }

  const arrow = target.matches("[data-row]") ? key : "";
  const by = key === "j" || arrow === "ArrowDown" ? 1 : key === "k" || arrow === "ArrowUp" ? -1 : 0;
  const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (by === 0 && !control) return;
  event.preventDefault();
  if (!control) step(by);
  // No single key decides anything: a control in a form only takes the focus.
  else if (control.matches("input, form *")) control.focus();
  else control.click();
}

/** A control names its own key in `aria-keyshortcuts`, and a list marks its rows with `data-row`. */
export function useKeys(): void {
  useEffect(() => {
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

export const KeyList = (): ReactNode => (
  <dl className="keys">
    {Object.entries(SHORTCUTS).map(([keys, meaning]) => (
      <div key={keys}>
        <dt>
          {keys.split(" ").map((key) => (
            <kbd key={key}>{key}</kbd>
          ))}
        </dt>
        <dd>{meaning}</dd>
      </div>
    ))}
  </dl>
);
