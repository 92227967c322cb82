/** A GitHub issue as someone wrote it. `repository` is owner/repo in lower case. */
export interface IssueReference {
  repository: string;
  number: number;
}

/** Each reference is compared with every project, and a text with more than this many is a paste. */
const MOST = 50;
const PART = String.raw`[\w.-]{1,100}`;
const ISSUE = new RegExp(
  String.raw`(?<![\w./@-])(?:(?:https?://)?([\w.-]{1,253}(?::\d{1,5})?)/(${PART}/${PART})/issues/|(${PART}/${PART})#)([1-9]\d{0,9})(?!\w)`,
  "gi",
);
const LOCATION = new RegExp(String.raw`(?<![\w./@-])(?:[a-z+]{1,10}://|git@)?[\w.@:-]{1,253}(?:/${PART}){1,8}`, "gi");

/** Pasted code and logs mention issues and repositories that the request is not about. */
export const withoutCode = (text: string): string => text.replace(/```[^]*?(```|$)/g, " ");

const bareHost = (host: string): string => host.toLowerCase().replace(/^(www|api)\.|:\d+$/g, "");

/** The issues named in a text, in order. A URL counts when it is on github.com or on the host of `apiUrl`. */
export function issuesIn(text: string, apiUrl: string): IssueReference[] {
  const hosts = ["github.com", bareHost(new URL(apiUrl).hostname)];
  return [...withoutCode(text).matchAll(ISSUE)]
    .filter(([, host]) => host === undefined || hosts.includes(bareHost(host)))
    .slice(0, MOST)
    .map(([, , inUrl, short, number]) => ({ repository: (inUrl ?? short)!.toLowerCase(), number: Number(number) }));
}

export const issueKey = ({ repository, number }: IssueReference): string => `${repository}#${number}`;

export const saysOnlyAnIssue = (text: string): boolean => !/[\p{L}\p{N}]/u.test(text.replace(ISSUE, "").replace(/[#?]\S*/g, ""));

/** Whatever in a text could be a repository's URL or owner/repo. */
export const locationsIn = (text: string): string[] => [...new Set(withoutCode(text).match(LOCATION))].slice(0, MOST);

/** One spelling for the https, ssh and scp forms of a repository's location. */
const canonical = (location: string): string =>
  location
    .trim()
    .toLowerCase()
    .replace(/^[a-z+]+:\/\//, "")
    .replace(/^[^/@]*@/, "")
    .replace(/^www\./, "")
    .replace(/^([^/:]+):(\d+\/)?/, "$1/")
    .replace(/(\.git)?[/.]{0,3}$/, "");

/** Whether a URL, a path or owner/repo points at one of a project's locations, or at a page under it. */
export function pointsAt(written: string, locations: string[]): boolean {
  const path = `${canonical(written)}/`;
  const afterHost = /^[^/]*\./.test(path) ? path.slice(path.indexOf("/") + 1) : undefined;
  return locations.some((location) => [path, afterHost].some((each) => each?.startsWith(`${canonical(location)}/`)));
}
