import { memo, type ReactNode } from "react";
import { ErrorBoundary } from "react-error-boundary";
import Markdown, { type Options } from "react-markdown";
import remarkGfm from "remark-gfm";
import { revealed } from "./format.tsx";

/** Markdown's parser takes quadratic time on long runs of markers, and prose has none. */
const TANGLED = /(?:[>*_[\]][ \t]?){200}/;

/** A link to the web. Any other address, such as a script or a page of the console, stays text. */
export const Outside = ({ href = "", children }: { href?: string; children: ReactNode }): ReactNode =>
  /^https?:\/\//i.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    <span title={href}>{children}</span>
  );

const heading = ({ children }: { children?: ReactNode }): ReactNode => <p className="heading">{children}</p>;

const OPTIONS: Options = {
  urlTransform: (url) => url,
  components: {
    a: ({ href, children }) => <Outside href={href}>{children}</Outside>,
    img: ({ src, alt }) => <Outside href={src}>[image: {alt || src}]</Outside>,
    input: ({ checked }) => (checked ? "☑" : "☐"),
    ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, heading])),
  },
};

/** Markdown prints nothing for a definition, which would let a plan say things to a Pod that its approver never saw. */
const showDefinitions = (source: string) => () =>
  function show(node: { type: string; children?: object[]; position?: Record<"start" | "end", { offset: number }> }): void {
    if (node.type !== "definition" && node.type !== "footnoteDefinition")
      return node.children?.forEach((child) => show(child as typeof node));
    const value = source.slice(node.position!.start.offset, node.position!.end.offset);
    Object.assign(node, { type: "paragraph", children: [{ type: "text", value }] });
  };

/** Anyone's Markdown. HTML in it is shown as text, and no image is loaded. */
export const Prose = memo(function Prose({ text }: { text: string }): ReactNode {
  const source = revealed(text);
  const plain = <p>{source}</p>;
  return (
    <div className="prose">
      <ErrorBoundary fallback={plain} resetKeys={[text]}>
        {TANGLED.test(source) ? (
          plain
        ) : (
          <Markdown {...OPTIONS} remarkPlugins={[remarkGfm, showDefinitions(source)]}>
            {source}
          </Markdown>
        )}
      </ErrorBoundary>
    </div>
  );
});
