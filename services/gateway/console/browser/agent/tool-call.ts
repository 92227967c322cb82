/** A tool call is recorded as its title and then, on one line, its input as JSON. A long one is cut in the middle. */
export function readToolCall(text: string): { title: string; input: string } {
  const [, title = text, json = ""] = /^(.*?)\n(\{".*)$/s.exec(text) ?? [];
  try {
    const fields = Object.entries(JSON.parse(json) as object).filter(([, value]) => value !== title);
    return {
      title,
      input: fields.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join("\n"),
    };
  } catch {
    return { title, input: json };
  }
}
